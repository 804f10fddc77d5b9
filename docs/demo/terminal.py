"""Runs a program in tmux and turns its screens into images."""

import html
import re
import subprocess
import tempfile
import unicodedata
from pathlib import Path

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 17, 10
DARK, LIGHT = ("#d8dee9", "#14171c"), ("#1c1c1c", "#fdfdfb")


class Terminal:
    """A program in a tmux server of its own."""

    def __init__(self, command, columns, rows, socket):
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-L", socket]
        self.run_tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), command)

    def run_tmux(self, *arguments):
        return subprocess.run(self.tmux + list(arguments), check=True, capture_output=True, text=True).stdout

    def send_keys(self, *keys):
        self.run_tmux("send-keys", *keys)

    def capture_screen(self):
        return self.run_tmux("capture-pane", "-p", "-e", "-N")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(self.tmux + ["send-keys", "C-c"], check=False, capture_output=True)


def get_colour(index):
    """One of the 240 fixed colours of a 256-colour terminal."""
    if index >= 232:
        levels = [8 + 10 * (index - 232)] * 3
    else:
        levels = [(0, 95, 135, 175, 215, 255)[(index - 16) // n % 6] for n in (36, 6, 1)]
    return "#%02x%02x%02x" % tuple(levels)


def apply_sgr_sequence(style, sequence):
    codes = iter(int(code or 0) for code in sequence.split(";"))
    for code in codes:
        if code == 0:
            style.clear()
        elif code in (1, 22):
            style["bold"] = code == 1
        elif code in (7, 27):
            style["reverse"] = code == 7
        elif code == 38:
            _, index = next(codes), next(codes)
            style["colour"] = get_colour(index)
        elif code == 39:
            style.pop("colour", None)


def render_cells(screen, theme):
    """Each character gets a box of its own, so that no font can shift a column."""
    style = {}
    for y, line in enumerate(screen.splitlines()):
        x = 0
        for sequence, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                apply_sgr_sequence(style, sequence)
                continue
            width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
            foreground, background = style.get("colour", theme[0]), "none"
            if style.get("reverse"):
                foreground, background = theme[1], foreground
            if character != " " or background != "none":
                yield (
                    f'<i style="left:{MARGIN + x * CELL_WIDTH}px;top:{MARGIN + y * CELL_HEIGHT}px;width:{width * CELL_WIDTH}px;'
                    f'color:{foreground};background:{background};font-weight:{700 if style.get("bold") else 400}">{html.escape(character)}</i>'
                )
            x += width


def get_image_size(columns, rows):
    return columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN


def render_screens(screens, columns, rows, path, theme=DARK):
    """Writes the screens, one above the other, as one PNG."""
    width, height = get_image_size(columns, rows)
    page = (
        f'<meta charset="utf-8"><style>body{{margin:0;background:{theme[1]}}}div{{position:relative;height:{height}px}}'
        f'i{{position:absolute;height:{CELL_HEIGHT}px;font:15px/{CELL_HEIGHT}px "DejaVu Sans Mono","Noto Sans Mono CJK KR",monospace}}</style>'
    ) + "".join(f"<div>{''.join(render_cells(screen, theme))}</div>" for screen in screens)
    total = height * len(screens)
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "screens.html")
        source.write_text(page, encoding="utf-8")
        # The window is taller than the page, since Chromium counts its own frame in it.
        subprocess.run(
            ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--disable-lcd-text", "--disable-background-networking",
             f"--user-data-dir={directory}/profile", f"--window-size={width},{total + 200}", f"--screenshot={path}", source.as_uri()],
            check=True, capture_output=True,
        )
    subprocess.run(["convert", path, "-crop", f"{width}x{total}+0+0", "+repage", path], check=True)

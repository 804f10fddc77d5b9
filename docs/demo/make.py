#!/usr/bin/env python3
"""Drives the real program and makes docs/demo.gif and docs/screen.png.

Needs Go, tmux, Chromium, ImageMagick and the DejaVu Sans Mono font.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
from terminal import Terminal, render_screens, get_image_size

DOCS = Path(__file__).resolve().parent.parent
COLUMNS, ROWS = 104, 30
FRAME_TIME = 0.4
# Chromium cannot render an image of unlimited height.
FRAMES_PER_SHEET = 20

# Each scene is the keys to press and the seconds to watch afterwards.
SCENES = [
    ("", 1.2),
    ("Right Right", 3.2),  # more users: the same throughput, longer waits, more failures
    ("Down Down Right Right Right", 3.6),  # more retries: success, paid for in latency
    ("a", 0.8),
    ("Down", 1.2),
    ("Enter", 4.4),  # a mutex on each of two servers oversells
]
SCREENSHOT_SCENE = len(SCENES)
SCENES += [
    ("v", 1.6),  # the stepper, on that violation
    ("v", 2.4),  # the step that causes it
    ("Escape", 0.4),
    ("V", 4.0),  # the matrix of lanes and faults
    ("Escape", 0.4),
    ("Tab [ [ [ [", 2.4),  # the timeline of the first lane
    ("Tab Tab Tab Tab Up Up", 4.0),  # the forecast over users
]


def record_frames(program, directory):
    """Returns every frame, and the one for the screenshot."""
    frames, screenshot = [], None
    with Terminal(f"cd {directory} && env -u NO_COLOR {program}", COLUMNS, ROWS, f"lockscope-demo-{os.getpid()}") as terminal:
        time.sleep(1)
        for number, (keys, seconds) in enumerate(SCENES, 1):
            terminal.send_keys(*keys.split())
            for _ in range(round(seconds / FRAME_TIME)):
                time.sleep(FRAME_TIME)
                frames.append(terminal.capture_screen())
            if number == SCREENSHOT_SCENE:
                screenshot = frames[-1]
    return frames, screenshot


def write_animation(frames, directory, path):
    sheets = []
    for start in range(0, len(frames), FRAMES_PER_SHEET):
        sheets.append(f"{directory}/sheet{start}.png")
        render_screens(frames[start:start + FRAMES_PER_SHEET], COLUMNS, ROWS, sheets[-1])
    # With one palette for all frames, each needs to store only the pixels that changed.
    palette = f"{directory}/palette.png"
    subprocess.run(["convert", sheets[1], "+dither", "-colors", "48", "-unique-colors", palette], check=True)
    size = "%dx%d" % get_image_size(COLUMNS, ROWS)
    subprocess.run(
        ["convert", "-delay", str(round(100 * FRAME_TIME)), *sheets, "-crop", size, "+repage",
         "+dither", "-remap", palette, "-loop", "0", "-layers", "OptimizeTransparency", path],
        check=True,
    )


def main():
    with tempfile.TemporaryDirectory() as directory:
        program = f"{directory}/lockscope"
        subprocess.run(["go", "build", "-o", program, "."], cwd=DOCS.parent, check=True)
        frames, screenshot = record_frames(program, directory)
        render_screens([screenshot], COLUMNS, ROWS, DOCS / "screen.png")
        write_animation(frames, directory, DOCS / "demo.gif")


if __name__ == "__main__":
    main()

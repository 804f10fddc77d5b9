package recording

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"lockscope/engine/format"
	"lockscope/engine/result"
	"lockscope/tests/proptest"
)

// version1 was written by the first release. It must never change, and every release must read it.
const version1 = "testdata/version1.rec"

const (
	headerLine        = `{"format":"lockscope recording","version":1}` + "\n"
	configurationLine = `{"is":"scene"}` + "\t" + `{"params":{},"lanes":[{"lane":"mutex"}]}` + "\n"
)

func inflateText(data []byte) string {
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))))
}

func deflateText(text string) []byte {
	var data bytes.Buffer
	writer := must(gzip.NewWriterLevel(&data, gzip.BestSpeed))
	must(io.WriteString(writer, text))
	return must(&data, writer.Close()).Bytes()
}

func TestReadVersion1(t *testing.T) {
	recorded := must(Read(must(os.ReadFile(version1))))
	snapshot, caption := recorded.GetSnapshotAt(5 * time.Second)
	report := must(recorded.LoadReport())
	actual := formatJSON(struct {
		Length              time.Duration
		Lanes, Caption      string
		Marks               []result.Mark
		Point               result.Point
		Users               int
		Bought, LostUpdates int64
		P95                 format.Millis
	}{
		recorded.GetDuration(), joinReadyLabels(snapshot), caption.Text, snapshot.Marks, snapshot.Lanes[0].History[3],
		snapshot.Lanes[1].Total.Params.Users, report.Results[0].Bought, report.Results[0].Audit.LostUpdates, report.Results[3].Latency.P95,
	})
	expected := `{"Length":6000000000,"Lanes":"mutex redis-pubsub","Caption":"서버가 멈춥니다.",` +
		`"Marks":[{"at":3000000000,"kind":"slider","text":"users=10"},{"at":4000000000,"kind":"fault","text":"crash"}],` +
		`"Point":{"At":1000000000,"Success":1,"P95":280.575,"Throughput":177.991},"Users":10,"Bought":4031,"LostUpdates":3829,"P95":1000.05}`
	if actual != expected {
		t.Errorf("got  %s\nexpected %s", actual, expected)
	}
}

func TestReadToleratesUnknownAndMissingFields(t *testing.T) {
	recorded := must(Read(deflateText(headerLine + configurationLine +
		`{"is":"weather","at":100}` + "\t" + `["of a later release"]` + "\n" +
		`{"is":"point","at":250,"point":[1,null,80],"new":1}` + "\t" + `{"ready":true,"recent":{},"total":{"bought":20,"novelty":{"a":1}}}` + "\n")))
	snapshot, _ := recorded.GetSnapshotAt(time.Second)
	lane := snapshot.Lanes[0]
	if lane.Total.Bought != 20 || lane.History[0].Throughput != 80 || lane.History[0].P95.IsKnown() {
		t.Errorf("%s, %s", formatJSON(lane.Total), formatJSON(lane.History))
	}
	if lane.Total.Latency.P99.IsKnown() || lane.Total.Queueing.Pool.Utilisation.IsKnown() {
		t.Errorf("a metric that is absent from the file was decoded as 0: %s", formatJSON(lane.Total))
	}
}

func TestReadRemovesControlCharacters(t *testing.T) {
	const escape = `"a\u001b[2J\u009bb"`
	recorded := must(Read(deflateText(`{"format":"lockscope recording","version":1,"title":` + escape + "}\n" + configurationLine +
		`{"is":"mark","text":` + escape + "}\n" +
		`{"is":"caption"}` + "\t" + `{"text":` + escape + "}\n" +
		`{"is":"report"}` + "\t" + `{"results":[{"notes":[` + escape + `],"latest_deadlock":{"parties":[{"wants":` + escape + "}]}}]}\n")))
	snapshot, caption := recorded.GetSnapshotAt(0)
	result := must(recorded.LoadReport()).Results[0]
	for _, text := range []string{recorded.GetTitle(), snapshot.Marks[0].Text, caption.Text, result.Notes[0], result.Deadlock.Transactions[0].WaitsFor} {
		if text != "a [2J b" {
			t.Errorf("got %q", text)
		}
	}
}

// findFirstError returns the first error from opening, seeking in and reporting on data.
func findFirstError(data []byte) error {
	recorded, err := Read(data)
	if err != nil {
		return err
	}
	for at := range 4 {
		if snapshot, _ := recorded.GetSnapshotAt(recorded.GetDuration() * time.Duration(at) / 3); snapshot.Err != nil {
			return snapshot.Err
		}
	}
	_, err = recorded.LoadReport()
	return err
}

func TestInvalidFileErrorNamesCause(t *testing.T) {
	flipped := must(os.ReadFile(version1))
	flipped[len(flipped)/2] ^= 0x55
	for cause, data := range map[string][]byte{
		"not a lockscope recording":              []byte("version = 1\n"),
		"not a lockscope recording; make":        nil,
		"not a lockscope recording; make one":    deflateText("{}\n"),
		"version 2, but":                         deflateText(`{"format":"lockscope recording","version":2,"title":7}` + "\n"),
		"nothing to replay":                      deflateText(headerLine),
		"damaged":                                flipped,
		"line 3: invalid character":              deflateText(headerLine + configurationLine + "junk\n"),
		"line 3: its time is out of range":       deflateText(headerLine + configurationLine + `{"is":"mark","at":-1}` + "\n"),
		`unknown strategy "mutant"`:              deflateText(headerLine + strings.Replace(configurationLine, "mutex", "mutant", 1)),
		"at least one lane":                      deflateText(headerLine + `{"is":"scene"}` + "\t{}\n"),
		`users: "0" is not allowed`:              deflateText(headerLine + strings.Replace(configurationLine, `{},`, `{"users":0},`, 1)),
		"damaged at 1s: json: cannot unmarshal ": deflateText(headerLine + configurationLine + `{"is":"point","at":1000,"point":[1,1,1]}` + "\t[]\n"),
	} {
		if err := findFirstError(data); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("expected %q, got %v", cause, err)
		}
	}
}

func TestDecompressionBombIsRejectedInBoundedMemory(t *testing.T) {
	start := deflateText(headerLine + configurationLine)
	blocks := func(text string, count int) []byte {
		return append(bytes.Clone(start), bytes.Repeat(deflateText(text), count)...)
	}
	padded := `{"is":"padding"}` + "\t" + strings.Repeat(" ", maxBodySize) + "\n"
	for cause, data := range map[string][]byte{
		"inflates to over":   blocks(strings.Repeat("\x00", 2*maxMemberSize), 100),
		"inflates over 250":  blocks(strings.Repeat(padded, 16), 1000),
		"header is too long": blocks(strings.Repeat("[", maxLineSize)+"\n", 1),
		"body is too long":   blocks(`{"is":"scene"}`+"\t"+`{"lanes":[`+strings.Repeat("{},", maxLineSize/4)+"{}]}\n", 1),
		"over 2048 results":  blocks(`{"is":"report"}`+"\t"+`{"results":[`+strings.Repeat("{},", maxLineSize/4)+"{}]}\n", 1),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := findFirstError(data)
		runtime.ReadMemStats(&after)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), cause) || used > 100 {
			t.Errorf("expected %q, got %v after allocating %d MiB", cause, err, used)
		}
	}
}

func TestOpenRejectsDirectoryAndOversizedFile(t *testing.T) {
	directory := t.TempDir()
	huge := must(os.Create(filepath.Join(directory, "huge.rec")))
	if err := must(huge, huge.Truncate(MaxSize+1)).Close(); err != nil {
		t.Fatal(err)
	}
	for path, cause := range map[string]string{directory: "must be a file", huge.Name(): "the limit is 256 MiB"} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("expected %q, got %v", cause, err)
		}
	}
}

// hasPrintableError is false if the reader's error contains a control character.
func hasPrintableError(data []byte) bool {
	err := findFirstError(data)
	return err == nil || !strings.ContainsFunc(err.Error(), unicode.IsControl)
}

// FuzzRead uses its input both as a file and as a file's uncompressed text, because few mutations pass the gzip checksum.
func FuzzRead(f *testing.F) {
	f.Add(deflateText(headerLine + configurationLine))
	f.Add([]byte(headerLine + configurationLine + `{"is":"point","at":250,"point":[1,2,3]}` + "\t" + `{"ready":true,"recent":{},"total":{}}` + "\n"))
	f.Add([]byte(headerLine + configurationLine + `{"is":"mark","part":1,"at":9}` + "\n" + `{"is":"report"}` + "\t" + `{"results":[{"failed":{}}]}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !hasPrintableError(data) || !hasPrintableError(deflateText(string(data))) {
			t.Error("a control character reached the error")
		}
	})
}

func TestMutatedRecordingsNeverPanic(t *testing.T) {
	text := inflateText(must(os.ReadFile(version1)))
	proptest.Check(t, func(t *rapid.T) {
		start := rapid.IntRange(0, len(text)).Draw(t, "start")
		end := min(len(text), start+rapid.IntRange(0, 5000).Draw(t, "length"))
		patch := rapid.SampledFrom([]string{"", "\n", "\t", "-", "99999999999", "null", `"`, "\x1b", "}"}).Draw(t, "patch")
		if !hasPrintableError(deflateText(text[:start] + patch + text[end:])) {
			t.Fatal("a control character reached the error")
		}
	})
}

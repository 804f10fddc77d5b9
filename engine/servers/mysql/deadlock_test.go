package mysql

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"lockscope/engine/backend"
)

const samplePrefix = "lockscope_aaaaaaaaaaaa"

// The samples are the deadlock sections that MySQL 9.6 and MariaDB 10.11 reported during an import.
func readSampleStatus(t testing.TB, product string) string {
	text, err := os.ReadFile("testdata/deadlock_" + product + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDeadlockReportsOfBothProductsAreParsed(t *testing.T) {
	for product, expected := range map[string][]backend.DeadlockTransaction{
		"mysql": {{
			Statement: "INSERT IGNORE INTO feed (k) VALUES (1289)", RolledBack: true,
			Holds:    []string{"an exclusive record lock on key 310 in the unique index"},
			WaitsFor: "a shared next-key lock on key 1289 and the gap before it, in the unique index",
		}, {
			Statement: "INSERT IGNORE INTO feed (k) VALUES (310)",
			Holds:     []string{"an exclusive record lock on key 1289 (and 1 more) in the unique index"},
			WaitsFor:  "a shared next-key lock on key 310 and the gap before it, in the unique index",
		}},
		"mariadb": {{
			Statement: "INSERT INTO feed (k) VALUES (67) ON DUPLICATE KEY UPDATE seen = seen + 1", RolledBack: true,
			Holds:    []string{"an exclusive record lock on key 683 in the unique index"},
			WaitsFor: "an exclusive next-key lock on key 67 and the gap before it, in the unique index",
		}, {
			Statement: "INSERT INTO feed (k) VALUES (683) ON DUPLICATE KEY UPDATE seen = seen + 1",
			Holds:     []string{"an exclusive next-key lock on key 67 and the gap before it, in the unique index"},
			WaitsFor:  "an exclusive next-key lock on key 683 and the gap before it, in the unique index",
		}},
	} {
		deadlock, threads := parseDeadlock(readSampleStatus(t, product), samplePrefix)
		for i := range min(len(threads), len(expected)) {
			expected[i].SessionID = threads[i]
		}
		if deadlock == nil || len(threads) != len(expected) || !reflect.DeepEqual(deadlock.Transactions, expected) {
			t.Errorf("%s: got %#v", product, deadlock)
		}
		if foreign, _ := parseDeadlock(readSampleStatus(t, product), "lockscope_bbbbbbbbbbbb"); foreign != nil {
			t.Errorf("%s: a deadlock on other tables was reported", product)
		}
	}
}

func FuzzDeadlockReport(f *testing.F) {
	for _, product := range []string{"mysql", "mariadb"} {
		status := readSampleStatus(f, product)
		f.Add(status)
		f.Add(status[:len(status)/2])
		f.Add(strings.ReplaceAll(status, "INSERT", "\x1b[2J"))
	}
	f.Fuzz(func(t *testing.T, status string) {
		deadlock, _ := parseDeadlock(status, samplePrefix)
		if deadlock == nil {
			return
		}
		for _, party := range deadlock.Transactions {
			if strings.ContainsAny(party.Statement+party.WaitsFor+strings.Join(party.Holds, ""), "\x1b\n\r") {
				t.Errorf("%#v holds a control character", party)
			}
		}
	})
}

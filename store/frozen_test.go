package store

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

// The end-to-end tests open each of these, which holds later versions to reading this one.
func TestTheCurrentVersionHasAFrozenHistory(t *testing.T) {
	const userVersionOffset = 60 // in SQLite's header, since opening a history would upgrade it
	var current uint32
	must(t, open(t, filepath.Join(t.TempDir(), "history.db")).db.QueryRowContext(t.Context(), "PRAGMA user_version").Scan(&current))
	paths, err := filepath.Glob("../e2e/testdata/frozen/*/home/history.db")
	must(t, err)
	for _, path := range paths {
		file, err := os.ReadFile(path)
		must(t, err)
		if binary.BigEndian.Uint32(file[userVersionOffset:]) == current {
			return
		}
	}
	t.Errorf("no history in e2e/testdata/frozen has version %d: add the home of a short sweep, with a golden.txtar", current)
}

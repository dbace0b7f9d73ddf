package store

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/mpi"
	"switchpoint/internal/testbed"
)

// onFullDisk returns a closed history of 100 old launches, with so many bytes free beside it.
func onFullDisk(t *testing.T, free int64) string {
	testbed.NeedRoot(t)
	folder := t.TempDir()
	must(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { _ = syscall.Unmount(folder, 0) })
	path, filler := filepath.Join(folder, "history.db"), filepath.Join(folder, "filler")
	s := open(t, path)
	must(t, s.Begin(t.Context(), Sweep{ID: "old", Status: Failed}, mpi.Description{}, nil, []byte("{}")))
	for range 100 {
		launch := bench.Launch{Messages: strings.Repeat("m", 10_000), Samples: make([]bench.Sample, 300)}
		must(t, s.AddLaunch(t.Context(), "old", Launch{Launch: launch}))
	}
	must(t, s.Close())
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk is not full:", err)
	}
	must(t, os.Truncate(filler, fileBytes(filler)-free))
	return path
}

// Each holds its history open throughout, as a daemon would.
func TestManyCanReadOnAFullDisk(t *testing.T) {
	path := onFullDisk(t, 0)
	var readers sync.WaitGroup
	for range 4 {
		s := open(t, path)
		for range 3 {
			readers.Go(func() {
				for range 10 {
					sweep, err := s.Newest(t.Context(), Filter{})
					same(t, "old", sweep.ID, err)
				}
			})
		}
	}
	readers.Wait()
}

func TestPruningMakesDoWithLittleRoom(t *testing.T) {
	for _, journal := range []string{"WAL", "DELETE"} {
		path := onFullDisk(t, 128<<10)
		s := &Store{db: sql.OpenDB(connector{path, "_journal_mode=" + journal}), path: path}
		t.Cleanup(func() { s.Close() })
		before := s.Bytes()
		dropped, err := s.DropSamples(t.Context(), time.Now())
		same(t, 100, dropped, err)
		needed, err := s.Shrink(t.Context())
		same(t, 0, needed, err)
		if must(t, s.Check(t.Context())); s.Bytes() > before/5 {
			t.Errorf("%s: from %d bytes to %d", journal, before, s.Bytes())
		}
	}
}

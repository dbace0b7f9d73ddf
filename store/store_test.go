package store

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func same[T any](t *testing.T, want, got T, err error) {
	t.Helper()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestEverythingComesBack(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "what? 100%#", "history.db")
	s := open(t, path)
	library := mpi.Description{Identity: mpi.Identity{ID: "lib"}}
	sweep := Sweep{ID: "one", Status: Running, Partition: "'; DROP TABLE sweeps; --", Library: "lib", Started: time.Unix(1e9, 0).UTC()}
	must(t, s.Begin(ctx, sweep, library, []Node{{Host: "h"}}, []byte(`{"a":1}`)))
	trial := bench.Trial{Task: bench.Time, Op: collectives.Bcast, Bytes: 8, Peer: 1, Quirks: bench.Gaps, NearLimit: 250,
		Candidate: collectives.Candidate{Algorithm: "chain", SegmentBytes: 2, Fanout: 3}}
	launch := Launch{Request: "r", Phase: "race", Layout: tuning.Layout{Ranks: 4, PPN: 2}, Launch: bench.Launch{
		Ranks: []bench.Rank{{Host: "h", Cores: []int{1}}}, Failure: bench.Hung, Messages: "m", Duration: 2 * time.Second, Overhead: 5,
		Samples: []bench.Sample{{Trial: trial, Wrong: true, Value: 0.1, Calls: 4, TripBefore: 5, TripAfter: 6, Wall: 7}},
	}}
	must(t, s.AddLaunch(ctx, "one", launch))
	tuned := tuning.Tuning{ID: "one", Partition: sweep.Partition, Library: "lib", Results: []tuning.Result{
		{Layout: launch.Layout, Standing: tuning.First, Crossings: []protocols.Crossing{{Pattern: "window"}}},
	}}
	files, index := []tuning.File{{Name: "a/b", Content: "c"}}, mpi.Index{Partition: sweep.Partition, Library: library}
	must(t, s.Finish(ctx, tuned, files, Publication{Index: index}))
	must(t, s.SetStatus(ctx, "one", Failed, "too late"))
	must(t, s.Close())

	s = open(t, path)
	sweep.Status, sweep.Seconds, sweep.Layouts = Finished, 2, []Outcome{{Layout: launch.Layout, Standing: tuning.First}}
	sweep.NodeHours = 2.0 / 3600
	sweeps, err := s.Sweeps(ctx, Filter{Partition: sweep.Partition})
	same(t, []Sweep{sweep}, sweeps, err)
	sweeps, err = s.Sweeps(ctx, Filter{Library: "other"})
	same(t, nil, sweeps, err)
	launches, err := s.Launches(ctx, "one")
	same(t, []Launch{launch}, launches, err)
	gotTuning, err := s.Tuning(ctx, "one")
	same(t, tuned, gotTuning, err)
	gotFiles, err := s.Files(ctx, "one")
	same(t, files, gotFiles, err)
	publications, err := s.Publications(ctx, Filter{})
	same(t, []Publication{{Index: index}}, publications, err)
	var fits int
	err = s.db.QueryRowContext(ctx, "SELECT count(*) FROM fits").Scan(&fits)
	same(t, 2, fits, err)
	_, err = os.Stat(path)
	must(t, err)
}

func TestWhatCannotBeReadIsLeftAlone(t *testing.T) {
	later, other := filepath.Join(t.TempDir(), "later.db"), filepath.Join(t.TempDir(), "other.db")
	_, err := open(t, later).db.ExecContext(t.Context(), "PRAGMA user_version = 99")
	must(t, err)
	must(t, os.WriteFile(other, []byte(strings.Repeat("not a database", 100)), 0o644))
	for path, want := range map[string]string{later: "upgrade Switchpoint", other: "move it away"} {
		if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAHistoryEndsUpWithoutAWriteAheadLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	// The file's header says which journal it has.
	hasWAL := func() bool {
		header, err := os.ReadFile(path)
		must(t, err)
		return header[18] == 2
	}
	must(t, open(t, path).Close())
	same(t, false, hasWAL(), nil)

	older := &Store{db: sql.OpenDB(connector{path, "_journal_mode=WAL"})}
	must(t, older.Begin(t.Context(), Sweep{ID: "old", Status: Failed}, mpi.Description{}, nil, []byte("{}")))
	beside := open(t, path)
	if err := beside.leaveWAL(t.Context(), unix.NFS_SUPER_MAGIC); err == nil || !strings.Contains(err.Error(), "stop any older") {
		t.Errorf("over NFS, beside an older daemon: %v", err)
	}
	must(t, errors.Join(beside.Close(), older.Close()))
	sweep, err := open(t, path).Newest(t.Context(), Filter{})
	same(t, "old", sweep.ID, err)
	same(t, false, hasWAL(), nil)
}

func TestManyCanOpenANewHistoryAtOnce(t *testing.T) {
	for range 30 {
		path := filepath.Join(t.TempDir(), "history.db")
		var openers sync.WaitGroup
		for range 6 {
			openers.Go(func() {
				if s, err := Open(t.Context(), path); err != nil {
					t.Error(err)
				} else {
					s.Close()
				}
			})
		}
		openers.Wait()
	}
}

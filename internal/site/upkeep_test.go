package site

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"switchpoint/bench"
	"switchpoint/internal/site/config"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

func smallHome(t *testing.T) Home {
	testbed.NeedRoot(t)
	folder := t.TempDir()
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=8m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(folder, 0) })
	return Home(folder)
}

func (o office) fillDisk() {
	o.Helper()
	if err := os.WriteFile(filepath.Join(string(o.Home), "filler"), make([]byte, 8<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
		o.Fatal("the disk is not full:", err)
	}
}

// measure adds launches of about 25 kB to a sweep, until the disk is full.
func (o office) measure(sweep string, launches int) {
	o.Helper()
	launch := bench.Launch{Messages: strings.Repeat("m", 20_000), Samples: make([]bench.Sample, 200)}
	for range launches {
		err := o.History.AddLaunch(o.Context(), sweep, store.Launch{Launch: launch})
		if err != nil && strings.Contains(err.Error(), "free some space") {
			return
		} else if err != nil {
			o.Fatal(err)
		}
	}
}

func (o office) reopen() office {
	o.History.Close()
	return newOffice(o.T, o.Home)
}

// asReleased makes the history one that cannot give pages back, as those of 1.0.0 are.
func (o office) asReleased() office {
	o.History.Close()
	db, err := sql.Open("sqlite3", o.Home.database())
	if err == nil {
		_, err = db.ExecContext(o.Context(), "PRAGMA auto_vacuum = NONE; VACUUM")
	}
	if err := errors.Join(err, db.Close()); err != nil {
		o.Fatal(err)
	}
	return o.reopen()
}

func (o office) historyBytes() (total int64) {
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(o.Home.database() + suffix); err == nil {
			total += info.Size()
		}
	}
	return total
}

func pruningAll() config.Config {
	c := config.Default()
	c.KeepSamplesDays = 1
	return c
}

func TestPruningShrinksTheHistoryOnAFullDisk(t *testing.T) {
	for name, fill := range map[string]func(o office, sweep string) office{
		"filled by others": func(o office, sweep string) office {
			o.measure(sweep, 100)
			o.History.Close()
			o.fillDisk()
			return o.reopen()
		},
		"filled by the history": func(o office, sweep string) office { o.measure(sweep, 1000); o.fillDisk(); return o.reopen() },
		"held open by a daemon": func(o office, sweep string) office {
			o.measure(sweep, 1000)
			o.fillDisk()
			return newOffice(o.T, o.Home)
		},
		"of release 1.0.0": func(o office, sweep string) office {
			o = o.asReleased()
			o.measure(sweep, 100)
			o.History.Close()
			o.fillDisk()
			return o.reopen()
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, smallHome(t))
			// The second time shows that the reserve came back.
			for range 2 {
				_ = os.Remove(filepath.Join(string(o.Home), "filler")) // at first there is none
				id := o.night(tuning.Better, false, 2)
				full := fill(o, id)
				before := full.historyBytes()
				if sweeps, err := o.Home.History(t.Context(), store.Filter{ID: id}); err != nil || len(sweeps) != 1 {
					t.Fatal(sweeps, err)
				}
				pruned, err := full.Prune(t.Context(), pruningAll())
				if after := full.historyBytes(); err != nil || pruned.Launches < 50 || after > before/5 {
					t.Fatalf("from %d bytes to %d: %+v, %v", before, after, pruned, err)
				}
				checkRepair(t, o.Home, id, full.night(tuning.Better, false, 2))
				o.History.Close()
				o = full.reopen()
			}
		})
	}
}

func TestPruningSaysWhatAnOldHistoryNeedsToShrink(t *testing.T) {
	o := newOffice(t, smallHome(t)).asReleased()
	o.measure(o.night(tuning.First, false, 2), 20)
	recent := store.NewSweep("local", store.Running)
	if err := o.History.Begin(t.Context(), recent, library.Describe(), nil, []byte("{}")); err != nil {
		t.Fatal(err)
	}
	for range 10 {
		o.measure(recent.ID, 10)
		o = o.reopen()
	}
	o.fillDisk()
	pruned, err := o.Prune(t.Context(), pruningAll())
	if err != nil || pruned.Launches != 21 || pruned.NeededBytes == 0 {
		t.Fatalf("%+v, %v", pruned, err)
	}
	filler := filepath.Join(string(o.Home), "filler")
	info, err := os.Stat(filler)
	if err != nil || os.Truncate(filler, info.Size()-pruned.NeededBytes) != nil {
		t.Fatal("cannot make room", err)
	}
	if pruned, err = o.Prune(t.Context(), pruningAll()); err != nil || pruned.NeededBytes > 0 || pruned.FreedBytes < 400_000 {
		t.Errorf("with the room that it asked for: %+v, %v", pruned, err)
	}
	if launches, err := o.History.Launches(t.Context(), recent.ID); err != nil || len(launches) != 100 {
		t.Error(len(launches), err)
	}
}

// Root may look at the home of a service's account, which must still be able to prune.
func TestOnlyTheOwnerMakesTheReserve(t *testing.T) {
	testbed.NeedRoot(t)
	o := newOffice(t, Home(t.TempDir()))
	if err := errors.Join(os.Remove(o.Home.reserve()), os.Remove(o.Home.reserveLock()), os.Chown(o.Home.database(), 65534, -1)); err != nil {
		t.Fatal(err)
	}
	_, err := o.reopen().Prune(t.Context(), config.Default())
	if made, _ := filepath.Glob(o.Home.reserve() + "*"); err != nil || len(made) > 0 {
		t.Error(made, err)
	}
}

package site

import (
	"path/filepath"
	"slices"
	"testing"

	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

type office struct {
	*testing.T
	Publisher
}

func newOffice(t *testing.T, home Home) office {
	history, err := home.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { history.Close() })
	return office{t, Publisher{history, home, home.Published()}}
}

func (o office) night(standing tuning.Standing, staging bool, ranks ...int) string {
	o.Helper()
	t, err := o.sweep(o.Context(), standing, staging, ranks...)
	if err != nil {
		o.Fatal(err)
	}
	return t.ID
}

func (o office) did(_ Serving, err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o office) serves(ranks int, want string) {
	o.Helper()
	if got := servedOn(o.T, o.Home, ranks); got != want {
		o.Errorf("%d ranks get %q, want %q", ranks, got, want)
	}
}

func (o office) status(c config.Config) Status {
	o.Helper()
	statuses, err := o.Statuses(o.Context(), c, "")
	if err != nil || len(statuses) != 1 {
		o.Fatal(statuses, err)
	}
	return statuses[0]
}

func TestARollbackHoldsAgainstTheNextSweep(t *testing.T) {
	o, ctx := newOffice(t, Home(t.TempDir())), t.Context()
	first, second := o.night(tuning.First, false, 2), o.night(tuning.Better, false, 2)
	o.night(tuning.NotBetter, false, 2)
	o.night(tuning.Better, false, 2)
	o.did(o.RollBack(ctx, "local", "lib"))
	o.serves(2, second)
	tonight := o.night(tuning.Better, false, 2)
	o.serves(2, second)
	if s := o.status(config.Default()); !s.Pinned || s.Staged != tonight || s.State != Current {
		t.Errorf("%+v", s)
	}
	o.did(o.RollBack(ctx, "local", "lib"))
	o.serves(2, first)
	o.did(o.RollBack(ctx, "local", "lib"))
	o.serves(2, "")
	if _, err := o.RollBack(ctx, "local", "lib"); err == nil {
		t.Error("nothing was rolled back without an error")
	}
	o.did(o.Unpin(ctx, "local", "lib"))
	o.serves(2, o.night(tuning.First, false, 2))
}

func TestAPinTakesOnlyItsOwnLayouts(t *testing.T) {
	o, ctx := newOffice(t, Home(t.TempDir())), t.Context()
	wide, unpublished := o.night(tuning.First, false, 2, 4), o.night(tuning.NotBetter, false, 2)
	o.serves(3, wide)
	o.did(o.Pin(ctx, unpublished))
	o.serves(2, unpublished)
	o.serves(3, "") // merged from a result that is no longer served
	o.serves(4, wide)
	o.night(tuning.Withdraws, false, 2)
	o.serves(2, unpublished)
	if s := o.status(config.Default()); s.State != Stale {
		t.Errorf("a pinned tuning that failed is %s", s.State)
	}
	if _, err := o.Pin(ctx, o.night(tuning.Holds, false, 2)); err == nil {
		t.Error("a recheck was pinned")
	}
}

func TestStagingHoldsBackAllButAWithdrawal(t *testing.T) {
	o, ctx := newOffice(t, Home(t.TempDir())), t.Context()
	first := o.night(tuning.First, true, 2)
	o.serves(2, "")
	o.did(o.Promote(ctx, "local", "lib"))
	o.serves(2, first)
	if _, err := o.Promote(ctx, "local", "lib"); err == nil {
		t.Error("it was promoted twice")
	}
	o.night(tuning.Better, true, 2)
	o.serves(2, first)
	replacement := o.night(tuning.Withdraws, true, 2)
	o.serves(2, "")
	o.night(tuning.NotBetter, true, 2)
	o.did(o.Promote(ctx, "local", "lib"))
	o.serves(2, replacement)
}

func TestStates(t *testing.T) {
	o, c := newOffice(t, Home(t.TempDir())), config.Default()
	if s := o.status(c); s.State != Untuned {
		t.Errorf("%+v", s)
	}
	o.night(tuning.First, false, 2)
	if s := o.status(c); s.State != Current || s.LastSweep.Status != store.Finished {
		t.Errorf("%+v", s)
	}
	c.Deny = config.Denials{{Name: "a"}}
	if s := o.status(c); s.State != Stale {
		t.Errorf("with its algorithm denied: %+v", s)
	}
	p, _, err := o.Current(t.Context(), "local", "lib")
	p.Verified = p.Verified.AddDate(0, 0, -15)
	if state, _ := stateOf(p.Index, config.Default().Settings); err != nil || state != Stale {
		t.Errorf("after 15 days it is %s: %v", state, err)
	}
}

func TestPruningKeepsWhatAJobMayStillRead(t *testing.T) {
	o, c := newOffice(t, Home(t.TempDir())), config.Default()
	replaced, current := o.night(tuning.First, false, 2), o.night(tuning.Better, false, 2)
	neverServed, staged := o.night(tuning.Better, true, 2), o.night(tuning.Better, true, 2)
	if pruned, err := o.Prune(t.Context(), c); err != nil || pruned.Launches > 0 || len(pruned.Tunings) > 0 {
		t.Errorf("with no rule: %+v, %v", pruned, err)
	}
	c.KeepSamplesDays, c.KeepTuningsDays = 5, 5
	if pruned, err := o.Prune(t.Context(), c); err != nil || pruned.Launches != 4 || !slices.Equal(pruned.Tunings, []string{neverServed}) {
		t.Errorf("%+v, %v", pruned, err)
	}
	for _, id := range []string{replaced, current, staged} {
		if !o.Published.Has("local", "lib", id) {
			t.Errorf("%s is gone", id)
		}
	}
	o.did(o.Pin(t.Context(), neverServed))
	o.serves(2, neverServed)
}

func TestABackupDuringSweepsRestores(t *testing.T) {
	o, restored := newOffice(t, Home(t.TempDir())), Home(t.TempDir())
	first := o.night(tuning.First, false, 2)
	done := make(chan error)
	go func() {
		_, err := publishNew(t.Context(), o.Home)
		done <- err
	}()
	path := filepath.Join(string(restored), "history.db")
	if err := o.Backup(t.Context(), path); err != nil || <-done != nil {
		t.Fatal(err)
	}
	checkRepair(t, restored, first)
	if o.Backup(t.Context(), path) == nil {
		t.Error("a backup replaced a file")
	}
}

package site

import (
	"os"
	"path/filepath"
	"testing"

	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
)

// interrupt leaves what a kill would, had it come just before a change replaced the index.
func (o office) interrupt(change func()) {
	o.Helper()
	path := filepath.Join(string(o.Published), "local", "lib", "current.json")
	before, err := os.ReadFile(path)
	if err != nil {
		o.Fatal(err)
	}
	change()
	if err := os.WriteFile(path, before, 0o644); err != nil {
		o.Fatal(err)
	}
}

func (o office) found(want Interruption) func(Serving, error) {
	return func(s Serving, err error) {
		o.Helper()
		if o.did(s, err); s.Interrupted != want {
			o.Errorf("the interrupted change was %q, want %q", s.Interrupted, want)
		}
	}
}

func TestAnInterruptedRollbackIsOnlyFinished(t *testing.T) {
	o, ctx := newOffice(t, Home(t.TempDir())), t.Context()
	first, second := o.night(tuning.First, false, 2), o.night(tuning.Better, false, 2)
	o.night(tuning.Better, false, 2)
	for _, want := range []string{second, first, ""} {
		o.interrupt(func() { o.found("")(o.RollBack(ctx, "local", "lib")) })
		o.found(Finished)(o.RollBack(ctx, "local", "lib"))
		o.serves(2, want)
	}
}

func TestOtherInterruptedChangesAreFinished(t *testing.T) {
	o, ctx := newOffice(t, Home(t.TempDir())), t.Context()
	first, staged := o.night(tuning.First, false, 2), o.night(tuning.Better, true, 2)
	for _, step := range []struct {
		change func() (Serving, error)
		serves string
		pinned bool
	}{
		{func() (Serving, error) { return o.Promote(ctx, "local", "lib") }, staged, false},
		{func() (Serving, error) { return o.Pin(ctx, first) }, first, true},
		{func() (Serving, error) { return o.Unpin(ctx, "local", "lib") }, first, false},
		{func() (Serving, error) { return o.RollBack(ctx, "local", "lib") }, staged, true},
	} {
		o.interrupt(func() { o.found("")(step.change()) })
		o.found(Finished)(step.change())
		if o.serves(2, step.serves); o.status(config.Default()).Pinned != step.pinned {
			t.Errorf("%s: pinned is not %t", step.serves, step.pinned)
		}
	}
}

func TestARollbackTakesBackWhatJobsNeverGot(t *testing.T) {
	o, ctx := newOffice(t, Home(t.TempDir())), t.Context()
	first, second := o.night(tuning.First, false, 2), o.night(tuning.Better, false, 2)
	o.interrupt(func() { o.night(tuning.Better, false, 2) })
	o.found(Undone)(o.RollBack(ctx, "local", "lib"))
	o.serves(2, second)
	// An interrupted unpin moved nothing, so it does not stand in for a rollback.
	o.interrupt(func() { o.did(o.Unpin(ctx, "local", "lib")) })
	o.found("")(o.RollBack(ctx, "local", "lib"))
	o.serves(2, first)
}

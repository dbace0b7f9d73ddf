package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

func TestARankThatPausesBeforeItStartsIsBlamedOnNoCandidate(t *testing.T) {
	testbed.NeedFull(t)
	// The first launch is the survey's, and the second the pilot.
	for _, launches := range []string{"2", "7 8"} {
		t.Run(launches, func(t *testing.T) {
			u := newUser(t, testbed.OpenMPI4(t))
			u.configure(`launch_timeout = "4s"`)
			u.pauseIn(launches)
			tuned := decode[tuning.Tuning](u, u.sweep("15s", "--sizes", "8:1KiB"))
			result := tuned.Results[0]
			if u.applied("SWITCHPOINT_TUNING") != tuned.ID || len(result.Failures) > 0 || len(result.Scope.Collectives) != 2 {
				t.Errorf("standing %s, failures %v, scope %v, notes %q", result.Standing, result.Failures, result.Scope, result.Notes)
			}
			hung := slices.DeleteFunc(u.launches(tuned.ID), func(l store.Launch) bool { return len(l.Ranks) > 0 })
			if len(hung) != len(strings.Fields(launches)) || !strings.Contains(strings.Join(result.Notes, "\n"), "hung while starting") {
				t.Errorf("%d launches did not start, and the notes are %q", len(hung), result.Notes)
			}
		})
	}
}

func TestTwoHumpsAreNoDifference(t *testing.T) {
	testbed.NeedFull(t)
	u := newComparer(t)
	u.env = append(u.env, "LD_PRELOAD="+u.build(u.library.Mpicc, "../../tools/figures/src/humps.c", "-shared", "-fPIC"))
	// A 95% interval is clear by chance now and then, so two claims in three fail the test.
	var claims []string
	for seed := 1; seed <= 3; seed++ {
		u.env = append(u.env, fmt.Sprint("HUMPS_SEED=", seed), "HUMPS_COUNTER="+u.write("launches", ""))
		c := decode[tuning.Comparison](u, u.compare("--tuning", "default", "--collectives", "allreduce", "--sizes", "8:8KiB",
			"--budget", "20s"))
		cells := c.Collectives.Cells
		claimed := slices.DeleteFunc(slices.Clone(cells), func(cell tuning.CellGain) bool { return !cell.Gain.IsClear() })
		t.Logf("speed-up %s in %d pairs; %d of %d cells are clear", c.Gain, c.Pairs, len(claimed), len(cells))
		if c.Outcome != tuning.Unclear || 2*len(claimed) >= len(cells) {
			claims = append(claims, fmt.Sprintf("%s, and %d of %d cells", c.Gain, len(claimed), len(cells)))
		}
	}
	if len(claims) > 1 {
		t.Errorf("equal sides were said to differ: %q", claims)
	}
}

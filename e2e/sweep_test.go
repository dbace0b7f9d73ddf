package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/internal/sweep"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

var smallSweep = []string{"--ranks", "2", "--collectives", "allreduce,bcast", "--sizes", "1KiB:64KiB", "--json"}

func (u *user) sweep(budget string, flags ...string) *process {
	return u.switchpoint("sweep", slices.Concat(smallSweep, []string{"--budget", budget}, flags)...)
}

func (u *user) history() []store.Sweep {
	return decode[[]store.Sweep](u, u.switchpoint("history", "--json"))
}

// applied returns a variable as a shell has it after the eval.
func (u *user) applied(variable string) string {
	return u.expect(0, u.command("sh", "-ec", `eval "$(switchpoint env --mpirun "$0")"; printf %s "$`+variable+`"`, u.library.Mpirun))
}

func (u *user) launches(sweep string) []store.Launch {
	u.Helper()
	history, err := site.Home(u.home).Open(u.Context())
	if err != nil {
		u.Fatal(err)
	}
	defer history.Close()
	launches, err := history.Launches(u.Context(), sweep)
	if err != nil {
		u.Fatal(err)
	}
	return launches
}

func TestTheMainJob(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		tuned := decode[tuning.Tuning](u, u.sweep("20s"))
		// On a noisy day that proves nothing, and the sweep's advice must then work.
		if tuned.Results[0].Standing == tuning.Inconclusive {
			u = newUser(t, library)
			tuned = decode[tuning.Tuning](u, u.sweep(fmt.Sprint(tuned.AdvisedSeconds, "s")))
		}
		result := tuned.Results[0]
		if result.Standing != tuning.First || len(result.Crossings) == 0 || len(result.Curves) < 20 || len(result.Failures) > 0 {
			t.Errorf("standing %s, %d crossings, %d curves, failures %v, notes %v",
				result.Standing, len(result.Crossings), len(result.Curves), result.Failures, result.Notes)
		}
		if got := u.applied("SWITCHPOINT_TUNING"); got != tuned.ID {
			t.Errorf("env sets %q, want %q", got, tuned.ID)
		}
		for _, setting := range result.Level(collectives.Strict).Protocols {
			if got := u.applied("OMPI_MCA_btl_vader_eager_limit$OMPI_MCA_btl_sm_eager_limit"); got != fmt.Sprint(setting.EagerLimit) {
				t.Errorf("env sets a limit of %q, want %d", got, setting.EagerLimit)
			}
		}
		if history := u.history(); len(history) != 1 || history[0].ID != tuned.ID || history[0].Status != store.Finished {
			t.Errorf("history: %+v", history)
		}
		u.expect(0, u.switchpoint("doctor"))

		// The published files can be had again from the history.
		before := u.expect(0, u.switchpoint("env"))
		if err := os.RemoveAll(filepath.Join(u.home, "published")); err != nil {
			t.Fatal(err)
		}
		u.expect(1, u.switchpoint("doctor"))
		u.expect(0, u.switchpoint("doctor", "--repair"))
		if after := u.expect(0, u.switchpoint("env", "--require")); after != before {
			t.Errorf("after the repair:\n%s\nbefore:\n%s", after, before)
		}

		// A sweep from a tuned shell starts from the default, and one that covers less changes nothing.
		narrow := decode[tuning.Tuning](u, u.command("sh", "-ec", `eval "$(switchpoint env --mpirun "$0")"; exec "$@"`, library.Mpirun,
			program, "sweep", "--mpirun", library.Mpirun, "--collectives", "barrier", "--budget", "15s", "--ranks", "2", "--json"))
		if narrow.Results[0].Standing != tuning.Narrower || !slices.Equal(narrow.Inherited, tuned.Inherited) || u.applied("SWITCHPOINT_TUNING") != tuned.ID {
			t.Errorf("standing %s, inherited %v", narrow.Results[0].Standing, narrow.Inherited)
		}
	})
}

func TestFaultyAlgorithmsCostOnlyThemselves(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	u.env = append(u.env, "LD_PRELOAD="+u.buildSpy(),
		"SPY_HANG=allreduce basic_linear", "SPY_CRASH=bcast scatter_allgather", "SPY_SKIP=allreduce nonoverlapping")
	result := decode[tuning.Tuning](u, u.sweep("60s", "--sizes", "1KiB:4KiB")).Results[0]
	var got []string
	for _, f := range result.Failures {
		got = append(got, fmt.Sprint(f.Op, " ", f.Algorithm, " ", f.Cause))
	}
	slices.Sort(got)
	if want := []string{"allreduce basic_linear hung", "allreduce nonoverlapping gave wrong data", "bcast scatter_allgather crashed"}; !slices.Equal(got, want) {
		t.Errorf("failures: %q", got)
	}
	for _, curve := range result.Curves {
		if curve.MinBytes <= 4096 && len(curve.Points) == 0 {
			t.Errorf("%s %s was not measured", curve.Op, curve.Candidate)
		}
	}
}

func TestASweepThatIsStoppedResumes(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t, testbed.OpenMPI4(t))
			running := u.sweep("12s")
			if err := running.Start(); err != nil {
				t.Fatal(err)
			}
			strays := func() []string {
				ids, _ := sweep.Strays()
				return ids
			}
			u.eventually("it has measured", func() bool { history := u.history(); return len(history) > 0 && history[0].Seconds > 3 })
			u.expectError(1, u.sweep("12s"), "another sweep of this partition is running")
			u.eventually("ranks are running", func() bool { return len(strays()) > 0 })
			if err := running.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if signal == syscall.SIGINT {
				u.expectError(1, running, "sweep --resume")
			} else {
				u.expect(-1, running)
			}
			u.eventually("no rank is left", func() bool { return len(strays()) == 0 })

			stopped := u.history()[0]
			if stopped.Status != store.Interrupted || u.applied("SWITCHPOINT_TUNING") != "" {
				t.Errorf("status %s, and something may be published", stopped.Status)
			}
			u.expectError(2, u.sweep("12s", "--resume", "--sizes", "8:16"), "another --sizes")
			resumed := decode[tuning.Tuning](u, u.switchpoint("sweep", "--resume", "--json"))
			if resumed.ID != stopped.ID {
				t.Errorf("resumed %s, want %s", resumed.ID, stopped.ID)
			}
			if pilots := slices.DeleteFunc(u.launches(stopped.ID), func(l store.Launch) bool { return l.Phase != "pilot" }); len(pilots) != 1 {
				t.Errorf("the pilot was measured %d times", len(pilots))
			}
			// So brief a sweep now and then runs out of time, and must then publish nothing.
			if standing := resumed.Results[0].Standing; standing.Publishes() != (u.applied("SWITCHPOINT_TUNING") == stopped.ID) {
				t.Errorf("the resumed sweep is %s, and jobs get %q", standing, u.applied("SWITCHPOINT_TUNING"))
			}
			u.expectError(2, u.switchpoint("sweep", "--resume"), "no unfinished sweep")
		})
	}
}

func TestATinyBudgetSaysWhatWouldDo(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	tiny := u.sweep("1s")
	u.expectError(1, tiny, "nothing was published")
	if u.applied("SWITCHPOINT_TUNING") != "" || u.history()[0].Status != store.Failed {
		t.Error("the sweep did not fail cleanly")
	}
	enough := regexp.MustCompile(`use --budget (\S+)`).FindStringSubmatch(tiny.stderr.String())[1]
	if result := decode[tuning.Tuning](u, u.sweep(enough)).Results[0]; len(result.Curves) == 0 {
		t.Errorf("%s did not reach the race: %v", enough, result.Notes)
	}
}

func TestRulesThatWouldHaveNoEffectAreNotTuned(t *testing.T) {
	testbed.NeedFull(t)
	for variable, want := range map[string]string{
		"OMPI_MCA_coll_adapt_priority=100":      "No rules for [bcast]: another component (adapt)",
		"OMPI_MCA_coll_tuned_bcast_algorithm=2": "the default already sets coll_tuned_bcast_algorithm=chain",
	} {
		u := newUser(t, testbed.OpenMPI4(t))
		u.env = append(u.env, variable)
		result := decode[tuning.Tuning](u, u.sweep("30s", "--sizes", "8:64")).Results[0]
		if !strings.Contains(strings.Join(result.Notes, "\n"), want) || len(result.Curve(collectives.Bcast, collectives.Candidate{}).Points) > 0 {
			t.Errorf("%s: notes %q", variable, result.Notes)
		}
	}
}

func TestAnOversubscribedLayoutIsMarked(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	plan := decode[terminal.Plan](u, u.switchpoint("sweep", "--dry-run", "--json"))
	if slices.ContainsFunc(plan.Layouts, func(l terminal.PlannedLayout) bool { return l.Oversubscribed }) || len(u.history()) > 0 {
		t.Errorf("left to itself it plans %+v", plan.Layouts)
	}
	ranks := fmt.Sprint(plan.Nodes[0].Cores + 1)
	if result := decode[tuning.Tuning](u, u.sweep("15s", "--ranks", ranks, "--sizes", "8:1KiB")).Results[0]; !result.Oversubscribed {
		t.Errorf("%s is not marked", result.Layout)
	}
}

func TestACompilerOfAnotherLibraryIsRefused(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.expectError(2, u.sweep("10s", "--mpicc", testbed.OpenMPI5(t).Mpicc), "different libraries")
}

func TestOneLibrarysSettingsNeverGoToAnother(t *testing.T) {
	u := newUser(t, testbed.OpenMPI5(t))
	u.publish(switchingResult(3, "tree"))
	u.expect(0, u.switchpoint("env", "--require"))
	u.expectError(1, u.switchpoint("env", "--require", "--mpirun", testbed.OpenMPI4(t).Mpirun), "no tuning for the library")

	// As when a module brings another UCX.
	swapped := t.TempDir()
	if err := os.WriteFile(filepath.Join(swapped, "libucp.so.0"), []byte("another build"), 0o644); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "LD_LIBRARY_PATH="+swapped)
	u.expectError(1, u.switchpoint("env", "--require"), "has changed since it was tuned")
}

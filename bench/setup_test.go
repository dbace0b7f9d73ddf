package bench

import (
	"math"
	"path/filepath"
	"testing"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/testbed"
)

// The times here are those that testdata/delays.c adds to the clock, to the nearest minute.
func TestConnectionSetUpIsNotTakenForACallsTime(t *testing.T) {
	library, env, folder := testbed.OpenMPI4(t), testbed.Env(t), t.TempDir()
	delays := filepath.Join(folder, "delays.so")
	testbed.Run(t, env, library.Mpicc, "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", delays, "testdata/delays.c")
	program, err := Build(t.Context(), Compiler{Path: library.Mpicc, Env: env}, folder)
	if err != nil {
		t.Fatal(err)
	}
	run := func(t *testing.T, trials ...Trial) []Sample {
		for i := range trials {
			trials[i].Slice, trials[i].Limit = time.Millisecond, time.Minute
		}
		launch, err := Run(t.Context(), Job{
			Command: []string{library.Mpirun, "--oversubscribe", "-x", "LD_PRELOAD=" + delays, "-n", "4", program}, Ranks: 4,
			Env: append(env, "OMPI_MCA_coll_tuned_use_dynamic_rules=1"), Folder: folder, Trials: trials,
			Variant: func(collectives.Op, collectives.Candidate) string { return "coll_tuned_allreduce_algorithm=3" },

			StartLimit: time.Minute, StopAfter: 24 * time.Hour,
		})
		if err != nil || len(launch.Samples) != len(trials) {
			t.Fatal(launch, err)
		}
		return launch.Samples
	}
	timings := func(op collectives.Op, counts ...int) (trials []Trial) {
		for _, count := range counts {
			trials = append(trials, Trial{Task: Time, Op: op, Bytes: count * WordBytes})
		}
		return trials
	}
	variant := Trial{Task: Time, Op: collectives.Allreduce, Bytes: 8, Candidate: collectives.Candidate{Algorithm: "recursive_doubling"}}

	for name, c := range map[string]struct {
		trials  []Trial
		minutes float64
	}{
		"quick calls":        {append(timings(collectives.Allreduce, 1, 512, 2048), variant), 0},
		"slow calls":         {timings(collectives.Reduce, 128, 512, 2048), 5},
		"sizes far apart":    {timings(collectives.Reduce, 1, 2048), 5},
		"messages to a peer": {[]Trial{{Task: Messages, Op: PingPong, Bytes: 8, Peer: 3}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for _, s := range run(t, c.trials...) {
				if got := math.Round(s.Value / 60e6); s.Wrong || got != c.minutes {
					t.Errorf("%s %s of %d bytes: got %g minutes, want %g; wrong: %t", s.Op, s.Candidate, s.Bytes, got, c.minutes, s.Wrong)
				}
			}
		})
	}

	t.Run("a slow call is made once if smaller ones foretell it", func(t *testing.T) {
		for _, s := range run(t, timings(collectives.Bcast, 60, 240, 960, 1920, 1920)...)[1:] {
			want := time.Duration(s.Bytes/WordBytes) * time.Second
			if math.Round(s.Value/60e6) != want.Minutes() || s.Wall.Round(time.Minute) != want {
				t.Errorf("%d bytes: got %g us in a trial of %s, want %s for both", s.Bytes, s.Value, s.Wall, want)
			}
		}
	})
}

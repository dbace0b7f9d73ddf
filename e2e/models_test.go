package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func TestEveryAlgorithmOfTheLibraryHasAFormulaAndItsKnownNumber(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		// The further collectives have no formulas: all of their few algorithms are raced.
		algorithms := slices.DeleteFunc(newUser(t, library).machine().Library.Describe().Algorithms, func(a mpi.Algorithm) bool { return a.Op.IsMore() })
		for _, a := range algorithms {
			_, known := collectives.Cost(model.Hockney{Alpha: 1}.Network(), a.Op, collectives.Candidate{Algorithm: a.Name}, 4, 8)
			if name := openmpi.Reference().AlgorithmName(a.Op, a.ID); !known || name != a.Name {
				t.Errorf("%+v: formula %v, name %q", a, known, name)
			}
		}
		if len(algorithms) < 49 {
			t.Errorf("only %d algorithms were found", len(algorithms))
		}
	})
}

func TestRulesCheckForetellsWhatTheLibraryDoes(t *testing.T) {
	testbed.NeedFull(t)
	const (
		sound    = "1\n7\n3\n1 1\n0 0 0 0\n3 2\n0 8 0 0\n1000 9 0 0\n4 1\n0 0 0 0\n"
		meant    = "bcast scatter_allgather"
		switched = "bcast scatter_allgather_ring"
		dropped  = "bcast knomial" // the default for 800 bytes
	)
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		w := newUser(t, library).newWatcher()
		versionTwo := meant
		if library == testbed.OpenMPI4(t) {
			versionTwo = dropped
		}
		for text, runs := range map[string]string{
			sound: meant,
			"\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n"): meant,
			strings.Replace(sound, "1000", "01000", 1):         switched,
			strings.Replace(sound, "1000", "1k", 1):            switched,
			strings.Replace(sound, "0 8 0 0", "8 8 0 0", 1):    dropped,
			"2" + sound[1:]:            dropped,
			"1\n7\n1\n64 1\n0 9 0 0\n": switched,
			"rule-file-version-2\n" + strings.Replace(sound, "0 8 0 0", "0 8 0 0 4", 1):       versionTwo,
			"\ufeffrule-file-version-2\n" + strings.Replace(sound, "0 8 0 0", "0 8 0 0 4", 1): dropped,
		} {
			path := w.write("file", text)
			flags := []string{"-n", "3", "--mca", "coll_tuned_use_dynamic_rules", "1", "--mca", "coll_tuned_dynamic_rules_filename", path}
			if got := w.ran(nil, flags, []string{"bcast:800"})["bcast:800"]; !slices.Equal(got, []string{runs}) {
				t.Errorf("%q: %v ran, want %s", text, got, runs)
			}
			code := 1
			if runs == meant {
				code = 0
			}
			w.expect(code, w.switchpoint("rules", "check", path))
		}
	})
}

func TestAnImportIsPublishedOnlyAsTheRealLibraryBearsItOut(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	// Reducing and then broadcasting is said to win a hundredfold. It does not.
	claims := u.write("file", "collective,algorithm,ranks,nodes,bytes,median_us\nallreduce,default,2,1,1024,100\nallreduce,nonoverlapping,2,1,1024,1\n")
	imported := decode[imports.Summary](u, u.command(program, "import", claims, "--json"))
	result := decode[tuning.Tuning](u, u.switchpoint("sweep", "--from", imported.ID, "--ranks", "2", "--sizes", "8:1KiB", "--budget", "20s", "--json")).Results[0]
	if len(result.Curves) != 2 || result.Curves[1].Algorithm != "nonoverlapping" || len(result.Level(collectives.Fast).Rules) > 0 {
		t.Errorf("curves %+v, rules %v", result.Curves, result.Level(collectives.Fast).Rules)
	}
	e := decode[[]choose.Explanation](u, u.switchpoint("explain", "allreduce", "--size", "1024", "--json"))[0]
	if e.Algorithm != "default" || e.RunnerUp.Algorithm != "nonoverlapping" || e.RunnerUp.Measured == 0 || e.RunnerUp.Predicted == 0 {
		t.Errorf("%+v, with the runner-up %+v", e, e.RunnerUp)
	}
}

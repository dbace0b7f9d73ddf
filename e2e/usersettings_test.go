package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// resultWith has a strict rule for each of some algorithms, such as "bcast:pipeline".
func resultWith(layout tuning.Layout, algorithms ...string) tuning.Result {
	level := tuning.Level{Safety: collectives.Strict}
	for _, text := range algorithms {
		a, _ := collectives.ParseAlgorithm(text)
		rule := collectives.Rule{Op: a.Op, FromBytes: firstBytes, ToBytes: lastBytes, Candidate: collectives.Candidate{Algorithm: a.Name}}
		if !a.Op.HasSize() {
			rule.FromBytes, rule.ToBytes = 0, 0
		}
		level.Rules = append(level.Rules, rule)
	}
	result := switchingResult(layout.Ranks, "")
	result.Layout, result.Curves, result.Levels = layout, nil, []tuning.Level{level}
	return result
}

func mcaVariables(settings string) (env []string) {
	for setting := range strings.FieldsSeq(settings) {
		env = append(env, "OMPI_MCA_"+setting)
	}
	return env
}

var (
	openMPIRules = []string{"allreduce:nonoverlapping", "barrier:double_ring", "bcast:pipeline", "reduce:in-order_binary"}
	openMPICalls = []string{"allreduce:800", "barrier:0", "bcast:800", "reduce:800"}
)

// ranUnder returns the functions that openMPICalls entered under some settings.
func (w watcher) ranUnder(wrapper []string, settings string) string {
	w.Helper()
	ran := w.ran(slices.Concat([]string{"env"}, mcaVariables(settings), wrapper), []string{"-n", "3"}, openMPICalls)
	var names []string
	for _, call := range openMPICalls {
		_, name, _ := strings.Cut(strings.Join(ran[call], "+"), " ")
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

const allRules, noRules = "nonoverlapping doublering pipeline in_order_binary", "recursivedoubling recursivedoubling knomial basic_linear"

func TestOpenMPIKeepsTheRulesThatASettingLeavesAlone(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		const dynamic = "coll_tuned_use_dynamic_rules=1 "
		w := newUser(t, library).newWatcher()
		w.publish(resultWith(tuning.Packed(3, 3), openMPIRules...))
		for settings, want := range map[string]string{
			"coll=^hcoll coll_hcoll_enable=1 coll_tuned_alltoallv_algorithm=2 coll_han_verbose=0 btl_tcp_eager_limit=9999": allRules,
			"coll=self,basic,libnbc,tuned coll_tuned_priority=100 coll_sm_priority=5 btl_vader_eager_limit=4k":             allRules,
			"coll_tuned_use_dynamic_rules=true coll_tuned_bcast_algorithm_segmentsize=64 coll_han_priority=99":             allRules,
			"coll_tuned_use_dynamic_rules=0":           noRules,
			dynamic + "coll_tuned_barrier_algorithm=4": "nonoverlapping bruck pipeline in_order_binary",
			// The allreduce rule would pass non-commutative ops to the user's reduce.
			dynamic + "coll_tuned_reduce_algorithm=binomial": "recursivedoubling doublering pipeline binomial",
			// The rules switch on an algorithm that was dormant, so they come only with a safe one.
			"coll_tuned_bcast_algorithm=binomial": "recursivedoubling doublering binomial in_order_binary",
			"coll_tuned_allreduce_algorithm=ring": noRules,
		} {
			if got := w.ranUnder([]string{program, "run", "--"}, settings); got != want {
				t.Errorf("%s: %q ran, want %q", settings, got, want)
			}
		}
		w.env = append(w.env, mcaVariables(dynamic+"coll_tuned_bcast_algorithm=6")...)
		w.expectError(0, w.switchpoint("env"),
			`rules for allreduce and bcast will not be applied, because you set OMPI_MCA_coll_tuned_bcast_algorithm="6"`)
		for op, want := range map[string]bool{"allreduce": false, "bcast": false, "reduce": true} {
			explain := w.switchpoint("explain", op, "--json", "--ranks", "3", "--size", "800")
			if e := decode[[]choose.Explanation](w.user, explain); e[0].Applied != want {
				t.Errorf("%+v", e)
			}
		}
	})
}

func TestEveryWayOfDeliveringKeepsRulesUnderHarmlessSettings(t *testing.T) {
	w := newUser(t, testbed.OpenMPI4(t)).newWatcher()
	w.publish(resultWith(tuning.Packed(3, 3), openMPIRules...))
	const harmless = "coll=^hcoll coll_tuned_alltoallv_algorithm=2"
	bundle := filepath.Join(w.home, "bundle")
	w.expect(0, w.switchpoint("bundle", bundle))
	eval := []string{"sh", "-ec", `eval "$(switchpoint env --mpirun "$0")"; exec "$@"`, w.library.Mpirun}
	for _, way := range [][]string{eval, {filepath.Join(bundle, "run")}} {
		for settings, want := range map[string]string{harmless: allRules, harmless + " coll_tuned_allreduce_algorithm=4": noRules} {
			if got := w.ranUnder(way, settings); got != want {
				t.Errorf("%s, %s: %q ran, want %q", way[0], settings, got, want)
			}
		}
	}
	flags := []string{"-n", "3", "--mca", "coll", "^hcoll"}
	got := w.ran([]string{program, "run", "--"}, flags, []string{"bcast:800"})["bcast:800"]
	if !slices.Equal(got, []string{"bcast pipeline"}) {
		t.Errorf("with --mca, %v ran", got)
	}
	w.env = append(w.env, mcaVariables(harmless)...)
	for _, format := range []string{"modulefile", "prolog"} {
		if got := w.expect(0, w.switchpoint("env", "--format", format)); !strings.Contains(got, "rules.conf") {
			t.Errorf("%s:\n%s", format, got)
		}
	}
}

// Release 1.0.0 published no omissions, and recorded no components.
func TestAnOlderTuningKeepsWhatItCan(t *testing.T) {
	w := newUser(t, testbed.OpenMPI4(t)).newWatcher()
	w.publish(resultWith(tuning.Packed(3, 3), "barrier:double_ring", "bcast:pipeline", "allreduce:nonoverlapping"))
	paths, _ := filepath.Glob(filepath.Join(w.home, "published/local/*/current.json"))
	index, err := publish.ReadIndex(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	isNew := func(p tuning.Variable) bool { return p.Name == "coll_basic_priority" }
	index.Library.Parameters = slices.DeleteFunc(index.Library.Parameters, isNew)
	index.Entries[0].Level(collectives.Strict).Groups[0].Omissions = nil
	document, _ := json.Marshal(index)
	if err := os.WriteFile(paths[0], document, 0o644); err != nil {
		t.Fatal(err)
	}
	for settings, want := range map[string]string{
		"coll=^hcoll coll_tuned_alltoallv_algorithm=2": "nonoverlapping doublering pipeline basic_linear",
		"coll_tuned_bcast_algorithm=6":                 "recursivedoubling doublering binomial basic_linear",
		"coll_tuned_barrier_algorithm=4":               noRules,
		"coll_hcoll_enable=1":                          noRules,
	} {
		if got := w.ranUnder([]string{program, "run", "--"}, settings); got != want {
			t.Errorf("%s: %q ran, want %q", settings, got, want)
		}
	}
	w.env = append(w.env, mcaVariables("coll_tuned_barrier_algorithm=4")...)
	w.expectError(0, w.switchpoint("env"), "which affects barrier, and the tuning has no file of just the other rules")
}

func TestADamagedOmissionIsNotServed(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(resultWith(tuning.Packed(3, 3), openMPIRules...))
	paths, _ := filepath.Glob(filepath.Join(u.home, "published/local/*/chosen/*/strict/rules-without-barrier.conf"))
	if err := os.Truncate(paths[0], 10); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, mcaVariables("coll_tuned_barrier_algorithm=4")...)
	if got := decode[serve.Settings](u, u.switchpoint("env", "--json")); len(got.Set) != 1 || got.Dropped[0].Group != tuning.RulesGroup {
		t.Errorf("%+v", got)
	}
}

func TestMPICHKeepsTheRulesThatASettingLeavesAlone(t *testing.T) {
	testbed.NeedFull(t)
	if testbed.Intel() {
		t.Skip("Intel MPI reads none of these variables")
	}
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library).yielding()
		machine := u.machine()
		u.publish(resultWith(tuning.Packed(3, 3), "allgather:ring", "bcast:scatter_ring_allgather"))
		const ring, scatter, binomial = "MPIR_Allgather_intra_ring", "MPIR_Bcast_intra_scatter_ring_allgather", "MPIR_Bcast_intra_binomial"
		// The device layer takes over only from the fifth call.
		calls := append(slices.Repeat([]string{"bcast:8"}, 6), "allgather:800", "bcast:800")
		launcher, caller := machine.Library.Describe().Launcher, u.buildWithSymbols(machine, "calls.c")
		for settings, want := range map[string]string{
			"MPIR_CVAR_ALLTOALLV_INTRA_ALGORITHM=scattered MPIR_CVAR_BCAST_INTRA_ALGORITHM=auto UCX_RNDV_THRESH=auto": scatter,
			"MPIR_CVAR_DEVICE_COLLECTIVES=none MPIR_CVAR_CH3_EAGER_MAX_MSG_SIZE=4096":                                 scatter,
			"MPICH_BCAST_INTRA_ALGORITHM=binomial":                                                                    binomial,
		} {
			wrapper := slices.Concat([]string{"env"}, strings.Fields(settings), []string{program, "run", "--require", "--"})
			ran := u.traced(wrapper, launcher, caller, calls, []string{ring, scatter, binomial})
			if !slices.Equal(ran["allgather:800"], []string{ring}) || !slices.Equal(ran["bcast:800"], []string{want}) {
				t.Errorf("%s: %v ran", settings, ran)
			}
		}
	})
}

func TestAForcedAlgorithmLeavesHansOtherRules(t *testing.T) {
	testbed.NeedFull(t)
	w := newUser(t, testbed.OpenMPI5(t)).newWatcher()
	placement := []string{"--hostfile", w.onHosts(2, "100mbit"), "-n", "4", "-N", "2"}
	w.publish(resultWith(tuning.Packed(4, 2), "allreduce:rabenseifner", "barrier:double_ring", "bcast:pipeline"))
	calls := []string{"allreduce:800", "barrier:0", "bcast:800"}
	forced := append([]string{"env"}, mcaVariables("coll=^hcoll coll_tuned_use_dynamic_rules=1 coll_tuned_bcast_algorithm=binomial")...)
	tuned, untuned := w.ran(append(slices.Clone(forced), program, "run", "--require", "--"), placement, calls), w.ran(forced, placement, calls)
	for call, want := range map[string][]string{
		"allreduce:800": {"allreduce redscat_allgather"}, "barrier:0": {"barrier doublering"}, "bcast:800": untuned["bcast:800"],
	} {
		if len(want) == 0 || !slices.Equal(tuned[call], want) {
			t.Errorf("%s: %v ran, want %v", call, tuned[call], want)
		}
	}
}

package e2e_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
	"switchpoint/tuner"
)

// function returns the name of the library's function for an algorithm.
func function(op collectives.Op, algorithm string) string {
	renamed := map[string]string{
		"linear": "basic_linear", "recursive_doubling": "recursivedoubling", "neighbor": "neighborexchange", "two_proc": "two_procs",
		"segmented_ring": "ring_segmented", "modified_bruck": "bruck", "double_ring": "doublering", "binary_tree": "bintree",
		"split_binary_tree": "split_bintree", "in-order_binary": "in_order_binary", "non-overlapping": "nonoverlapping",
		"recursive_halving": "basic_recursivehalving", "rabenseifner": "redscat_gather",
	}[algorithm]
	switch {
	case op == collectives.Allreduce && algorithm == "rabenseifner":
		renamed = "redscat_allgather"
	case renamed == "":
		renamed = algorithm
	}
	return string(op) + " " + renamed
}

// watcher sees which of the library's functions an ordinary program's calls run.
type watcher struct {
	*user
	calls, spy string
}

func (u *user) newWatcher() watcher {
	return watcher{u, u.build(u.library.Mpicc, "calls.c"), u.buildSpy()}
}

// ran returns, for each call such as "bcast:800", the functions of that
// collective that it entered. More than one is a silent fallback.
func (w watcher) ran(wrapper, placement, calls []string) map[string][]string {
	w.Helper()
	launcher := slices.Concat([]string{w.library.Mpirun, "--oversubscribe", "-x", "LD_PRELOAD=" + w.spy, "-x", "SPY_LOG=1"}, placement)
	return byCall(w.expect(0, w.command(slices.Concat(wrapper, launcher, []string{w.calls}, calls)...)))
}

// byCall returns what ran of each call's own collective.
func byCall(output string) map[string][]string {
	entered := map[string][]string{}
	var call string
	for line := range strings.Lines(output) {
		kind, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if op, _, _ := strings.Cut(call, ":"); kind == "call" {
			call = name
		} else if kind == "ran" && regexp.MustCompile(`(?i)^((MPIR_|MPIDI_POSIX_mpi_)?`+op+`( |_intra|_release)|ucc_tl_ucp_`+op+`_)`).MatchString(name) {
			entered[call] = append(entered[call], name)
		}
	}
	return entered
}

// checkExplained proves that what explain names runs, and returns how many
// calls got a rule.
func (w watcher) checkExplained(safety string, layout tuning.Layout, placement []string, sizes map[collectives.Op][]int) (ruled int) {
	w.Helper()
	selectors := []string{"--safety", safety, "--ranks", strconv.Itoa(layout.Ranks), "--ppn", strconv.Itoa(layout.PPN)}
	var calls []string
	explained := map[string]choose.Explanation{}
	// Allgather comes last, since han's first call makes communicators with allgathers of its own.
	for _, op := range slices.Backward(slices.Sorted(maps.Keys(sizes))) {
		text := strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes[op]), "[]"), " ", ",")
		for _, e := range decode[[]choose.Explanation](w.user, w.switchpoint("explain", append(selectors, string(op), "--json", "--size", text)...)) {
			call := fmt.Sprintf("%s:%d", op, e.Bytes)
			calls, explained[call] = append(calls, call), e
		}
	}
	tuned := w.ran([]string{program, "run", "--safety", safety, "--"}, placement, calls)
	untuned := w.ran(nil, placement, calls)
	for call, e := range explained {
		want := untuned[call]
		if e.Applied && e.Algorithm != "default" {
			want = []string{function(e.Op, e.Algorithm)}
			ruled++
		}
		if len(want) == 0 || !slices.Equal(tuned[call], want) {
			w.Errorf("%s, %s: explain says %+v, so %v should run, but %v did", layout, call, e, want, tuned[call])
		}
	}
	return ruled
}

const firstBytes, switchBytes, lastBytes = 800, 40_000, 80_000

// switchingResult has a switching point for every collective, between two
// algorithms that are made out to be twice as fast as the default.
func switchingResult(ranks int, barrier string) tuning.Result {
	rules := collectives.Rules{{Op: collectives.Barrier, Candidate: collectives.Candidate{Algorithm: barrier}}}
	for op, pair := range map[collectives.Op][2]collectives.Candidate{
		collectives.Allgather:     {{Algorithm: "linear"}, {Algorithm: "ring"}},
		collectives.Allreduce:     {{Algorithm: "basic_linear"}, {Algorithm: "nonoverlapping"}},
		collectives.Alltoall:      {{Algorithm: "modified_bruck"}, {Algorithm: "pairwise"}},
		collectives.Bcast:         {{Algorithm: "scatter_allgather_ring"}, {Algorithm: "pipeline", SegmentBytes: 8192}},
		collectives.Gather:        {{Algorithm: "linear_sync"}, {Algorithm: "binomial"}},
		collectives.Reduce:        {{Algorithm: "rabenseifner"}, {Algorithm: "in-order_binary"}},
		collectives.ReduceScatter: {{Algorithm: "non-overlapping"}, {Algorithm: "butterfly"}},
		collectives.Scatter:       {{Algorithm: "linear_nb"}, {Algorithm: "binomial"}},
	} {
		rules = append(rules, collectives.Rule{Op: op, FromBytes: firstBytes, ToBytes: switchBytes - 1, Candidate: pair[0]},
			collectives.Rule{Op: op, FromBytes: switchBytes, ToBytes: lastBytes, Candidate: pair[1]})
	}
	choices := tuning.Choices{Rules: rules, Protocols: []protocols.Setting{{Transport: protocols.SharedMemory, EagerLimit: 16512, DefaultLimit: 4096}}}
	var curves []tuning.Curve
	for _, rule := range rules[1:] {
		curves = append(curves, tuning.Curve{Op: rule.Op, Offer: collectives.Offer{Candidate: rule.Candidate},
			Points: []tuning.Point{{Bytes: rule.FromBytes, Micros: 1, Gain: 2}, {Bytes: rule.ToBytes, Micros: 2, Gain: 2}}})
	}
	return tuning.Result{
		Layout: tuning.Layout{Ranks: ranks, PPN: ranks}, Standing: tuning.First, Curves: curves,
		Scope:  tuning.Scope{Collectives: collectives.All(), MinBytes: 8, MaxBytes: lastBytes},
		Levels: []tuning.Level{{Safety: collectives.Fast, Choices: choices}},
	}
}

func TestWhatExplainNamesIsWhatRuns(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		w := newUser(t, library).newWatcher()
		w.publish(switchingResult(3, "tree"), switchingResult(5, "double_ring"))
		sizes := map[collectives.Op][]int{collectives.Barrier: {0}}
		for _, op := range slices.DeleteFunc(collectives.All(), func(op collectives.Op) bool { return op == collectives.Barrier }) {
			sizes[op] = []int{firstBytes - 8, firstBytes, switchBytes - 8, switchBytes, lastBytes, lastBytes + 8}
		}
		// The barrier switches with the rank count, and has no rule between the two.
		for ranks, want := range map[int]int{2: 0, 3: 8*4 + 1, 4: 8 * 4, 5: 8*4 + 1, 6: 0} {
			if ruled := w.checkExplained("fast", tuning.Layout{Ranks: ranks, PPN: ranks}, []string{"-n", strconv.Itoa(ranks)}, sizes); ruled != want {
				t.Errorf("%d ranks: %d calls got a rule, want %d", ranks, ruled, want)
			}
		}
	})
}

func TestEveryWayOfDeliveringATuningWorks(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		w := newUser(t, library).newWatcher()
		w.publish(switchingResult(3, "tree"), switchingResult(5, "double_ring"))
		folders, _ := filepath.Glob(filepath.Join(w.home, "published/local/*/chosen/ranks3-ppn3/fast"))
		inShell := func(code string, args ...string) []string {
			return append([]string{"sh", "-ec", code + `; exec "$@"`}, args...)
		}
		eval := inShell(`eval "$(switchpoint env --safety fast --mpirun "$0")"`, library.Mpirun)
		for name, way := range map[string]struct {
			wrapper, flags []string
			want           string
		}{
			"eval":                   {eval, []string{"-n", "3"}, "barrier tree"},
			"eval, on other ranks":   {eval, []string{"-n", "5"}, "barrier doublering"},
			"eval, beyond the fence": {eval, []string{"-n", "6"}, "barrier basic_linear"},
			"eval, below the fence":  {eval, []string{"-n", "2"}, "barrier recursivedoubling"},
			"the environment file":   {inShell(`. "$0"`, filepath.Join(folders[0], "env.sh")), []string{"-n", "3"}, "barrier tree"},
			"the parameter file":     {nil, []string{"-n", "3", "--mca", "mca_base_param_files", filepath.Join(folders[0], "mca-params.conf")}, "barrier tree"},
			"a user's forced algorithm": {[]string{program, "run", "--safety", "fast", "--"},
				[]string{"-n", "3", "--mca", "coll_tuned_use_dynamic_rules", "1", "--mca", "coll_tuned_barrier_algorithm", "4"}, "barrier bruck"},
		} {
			if got := w.ran(way.wrapper, way.flags, []string{"barrier:0"})["barrier:0"]; !slices.Equal(got, []string{way.want}) {
				t.Errorf("%s: %v ran, want %s", name, got, way.want)
			}
		}
	})
}

func TestEachOfferRunsAsItself(t *testing.T) {
	testbed.NeedFull(t)
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		u.env = append(u.env, "LD_PRELOAD="+u.buildSpy(), "SPY_LOG=1")
		site := u.machine()
		for ranks := 2; ranks <= 6; ranks++ {
			for _, op := range collectives.All() {
				var trials []bench.Trial
				var want []string
				for _, offer := range site.Library.Offers(op, tuning.Packed(ranks, ranks)) {
					trials = append(trials, bench.Trial{Task: bench.Try, Op: op, Bytes: max(offer.MinBytes, 8), Candidate: offer.Candidate, Limit: time.Minute})
					want = append(want, "ran "+function(op, offer.Algorithm))
				}
				launch, err := site.Launch(t.Context(), tuner.Request{
					Phase: tuner.Race, Layout: tuning.Layout{Ranks: ranks, PPN: ranks}, Trials: trials, StopAfter: time.Minute,
				})
				got := slices.DeleteFunc(strings.Split(launch.Messages, "\n"), func(line string) bool { return !strings.HasPrefix(line, "ran "+string(op)+" ") })
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("%d ranks: %v\n got %q\nwant %q", ranks, err, got, want)
				}
			}
		}
	})
}

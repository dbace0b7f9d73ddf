package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// The 20 ranks share their rules with 17 to 23, and allgather's go by the total.
func TestWhatExplainNamesRunsWithinABand(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		w := newUser(t, library).newWatcher()
		below, above := switchingResult(3, "tree"), switchingResult(24, "tree")
		below.Levels[0].Safety, above.Levels[0].Safety = collectives.Strict, collectives.Strict
		w.publish(below, above)
		sizes := map[collectives.Op][]int{}
		for _, op := range []collectives.Op{collectives.Allgather, collectives.Bcast} {
			for next := &(choose.Switch{Bytes: 8}); next != nil; {
				from := (next.Bytes + 7) &^ 7
				sizes[op] = append(sizes[op], max(from-8, 8), from)
				next = decode[[]choose.Explanation](w.user, w.switchpoint("explain", string(op), "--ranks", "20", "--ppn", "20",
					"--size", fmt.Sprint(from), "--json"))[0].SwitchAbove
			}
			sizes[op] = slices.Compact(sizes[op])
		}
		if ruled := w.checkExplained("strict", tuning.Layout{Ranks: 20, PPN: 20}, []string{"-n", "20"}, sizes); ruled < 7 {
			t.Errorf("only %d calls of %v got a rule", ruled, sizes)
		}
	})
}

// With this many bands the trees are rearranged, and ask for the rank count at each call.
func TestACompactedTreeRunsItsRules(t *testing.T) {
	testbed.NeedFull(t)
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library).yielding()
		pairs := map[collectives.Op][2]string{
			collectives.Allreduce: {"recursive_doubling", "reduce_scatter_allgather"},
			collectives.Bcast:     {"scatter_ring_allgather", "scatter_recursive_doubling_allgather"},
		}
		function := func(op collectives.Op, algorithm string) string {
			return fmt.Sprintf("MPIR_%s%s_intra_%s", strings.ToUpper(string(op[:1])), op[1:], algorithm)
		}
		var family []tuning.Result
		for i, ranks := range []int{2, 3, 4, 5, 6, 7, 8, 9, 64} {
			result := switchingResult(ranks, "")
			result.Levels = []tuning.Level{{Safety: collectives.Strict}}
			for op, pair := range pairs {
				at := switchBytes + 8*(i-1)
				result.Levels[0].Rules = append(result.Levels[0].Rules,
					collectives.Rule{Op: op, FromBytes: firstBytes, ToBytes: at - 1, Candidate: collectives.Candidate{Algorithm: pair[0]}},
					collectives.Rule{Op: op, FromBytes: at, ToBytes: lastBytes, Candidate: collectives.Candidate{Algorithm: pair[1]}})
			}
			family = append(family, result)
		}
		u.publish(family...)
		// The device layer takes over only from the fifth call.
		calls := slices.Repeat([]string{"barrier:0", "allreduce:8"}, 6)
		functions := []string{"MPIDI_POSIX_mpi_bcast_release_gather", "MPIDI_POSIX_mpi_allreduce_release_gather"}
		want := map[string][]string{}
		for op, pair := range pairs {
			functions = append(functions, function(op, pair[0]), function(op, pair[1]))
			for bytes, algorithm := range map[int]string{
				firstBytes - 8: "", firstBytes: pair[0], switchBytes - 8: pair[0], switchBytes: pair[1], lastBytes: pair[1], lastBytes + 8: "",
			} {
				calls = append(calls, fmt.Sprintf("%s:%d", op, bytes))
				if algorithm != "" {
					want[calls[len(calls)-1]] = []string{function(op, algorithm)}
				}
			}
		}
		machine := u.machine()
		launcher, caller := machine.Library.Describe().Launcher, u.buildWithSymbols(machine, "calls.c")
		merged := []string{"sh", "-ec", `eval "$(switchpoint env --require --mpirun "$0")"; env | grep -q ranks2to64; exec "$@"`, launcher}
		tuned, untuned := u.traced(merged, launcher, caller, calls, functions), u.traced(nil, launcher, caller, calls, functions)
		for _, call := range calls[12:] {
			if want[call] == nil {
				want[call] = untuned[call]
			}
			if !slices.Equal(tuned[call], want[call]) {
				t.Errorf("%s: %v should run, but %v did", call, want[call], tuned[call])
			}
		}
	})
}

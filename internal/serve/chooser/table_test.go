package chooser_test

import (
	"os"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/tuning"
)

func TestATableIsWrittenAsItsFormatWasFrozen(t *testing.T) {
	library, err := libraries.OfFamily("openmpi")
	if err != nil {
		t.Fatal(err)
	}
	rules := collectives.Rules{
		{Op: collectives.Alltoallv, FromBytes: 1024, ToBytes: 4096, Candidate: collectives.Candidate{Algorithm: "as_pairwise"}},
		{Op: collectives.Bcast, FromBytes: 16384, ToBytes: 1 << 20, Candidate: collectives.Candidate{Algorithm: "as_chain", SegmentBytes: 8192}},
	}
	table := chooser.Table{}.
		With(tuning.ExtentOf(tuning.Layout{Ranks: 8, PPN: 4}), tuning.Block{Ranks: 8, PPN: 4, Rules: rules}).
		// A band that begins on one node and ends on two.
		With(tuning.Extent{MinRanks: 2, MaxRanks: 8, PPN: 4}, tuning.Block{Ranks: 3, Further: 4, PPN: 4, Rules: rules[1:]}).
		With(tuning.Extent{MinPPN: 2, PPN: 3, MinNodes: 2, MaxNodes: 6}, tuning.Block{Ranks: 4, Further: 3, PPN: 2, Rules: rules[1:]})
	want, err := os.ReadFile("testdata/table-1")
	if got := (chooser.Library{Library: library}).Text(table, chooser.Patience); got != string(want) {
		t.Errorf("%v:\n%s", err, got)
	}
}

package intel

import (
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

var library = New(mpi.Description{Algorithms: []mpi.Algorithm{
	{Op: collectives.Allreduce, Name: "recursive_doubling", ID: 1}, {Op: collectives.Allreduce, Name: "ring", ID: 8},
}})

func TestRangesLeaveNoGap(t *testing.T) {
	rule := func(from, to int, name string) collectives.Rule {
		return collectives.Rule{Op: collectives.Allreduce, FromBytes: from, ToBytes: to, Candidate: collectives.Candidate{Algorithm: name}}
	}
	rules := collectives.Rules{rule(8, 8, "recursive_doubling"), rule(64, 99, "recursive_doubling"), rule(100, 999, "ring")}
	got := library.Deploy(nil, []tuning.Block{{Ranks: 2, Rules: rules}}).Variables()[0].String()
	if findings := library.CheckRules(got); got != "I_MPI_ADJUST_ALLREDUCE=1:0-99;8:100-2147483647" || len(findings) > 0 {
		t.Error(got, findings)
	}
}

func TestCheckRules(t *testing.T) {
	for ranges, want := range map[string]string{"8:1024-4096": "does not go on from 0", "1:0-8;8:9-64": "ends at 64", "0": "not the default", "9": "no preset 9", "ring": "is not like"} {
		got := library.CheckRules("#!/bin/sh\r\nexport I_MPI_ADJUST_ALLREDUCE='" + ranges + "'\r\n")
		if len(got) != 1 || got[0].Line != 2 || !strings.Contains(got[0].Problem, want) {
			t.Errorf("%s: %+v", ranges, got)
		}
	}
}

package openmpi

import (
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// The keys are those that coll_tuned_dynamic_file.c reads. No such library has been run.
func TestVersion6GetsItsRulesAsJSON(t *testing.T) {
	library := Reference()
	library.description.Version = "6.0.0"
	d := library.Deploy(nil, []tuning.Block{{Ranks: 8, Further: 2, Rules: collectives.Rules{
		{Op: collectives.Alltoall, FromBytes: 100, ToBytes: 199, Candidate: collectives.Candidate{Algorithm: "linear_sync", Fanout: 2}},
		{Op: collectives.Bcast, FromBytes: 100, ToBytes: 199, Candidate: collectives.Candidate{Algorithm: "chain", SegmentBytes: 64, Fanout: 2}},
	}}})
	const want = `{"rule_file_version":3,"module":"tuned","collectives":{` +
		`"alltoall":[{"comm_size_min":8,"comm_size_max":10,"rules":[{"msg_size_min":800,"msg_size_max":1599,"alg":"linear_sync","reqs":2}]}],` +
		`"bcast":[{"comm_size_min":8,"comm_size_max":10,"rules":[{"msg_size_min":100,"msg_size_max":199,"alg":"chain","faninout":2,"seg_size":64}]}]}}`
	if got := strings.Join(strings.Fields(d.Files[0].Content), ""); d.Files[0].Name != "rules.json" || got != want {
		t.Errorf("%s: %s", d.Files[0].Name, got)
	}
}

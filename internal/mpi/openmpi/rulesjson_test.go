package openmpi

import (
	"fmt"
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

func TestJSONRulesAreChecked(t *testing.T) {
	library := Reference()
	library.description.Version = "6.0.0"
	const good = `{"collectives": {"bcast": [
		{"comm_size_min": 4, "comm_size_max": "inf", "rules": [
			{"msg_size_max": 99, "alg": "binomial"}, {"alg": 0}]}]}}`
	if findings := library.CheckRules(good); len(findings) > 0 {
		t.Errorf("%+v", findings)
	}
	for change, want := range map[[2]string]string{
		{"bcast", "Bcast"}: "1: \"Bcast\" is not", {"binomial", "binominal"}: "3: unknown bcast", {"msg_size_max", "msg_max"}: "3: \"msg_max\" is none",
		{"99", `"99"`}: "3: msg_size_max is neither", {`"inf"`, "2"}: "3: a minimum is above", {"0}]", "0},]"}: "3: this is not JSON", {"collectives", "rules"}: "1: there is no",
	} {
		findings := library.CheckRules(strings.Replace(good, change[0], change[1], 1))
		if len(findings) == 0 || !strings.HasPrefix(fmt.Sprint(findings[0].Line, ": ", findings[0].Problem), want) {
			t.Errorf("%s: %+v", change, findings)
		}
	}
}

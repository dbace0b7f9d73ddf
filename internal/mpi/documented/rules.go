package documented

import (
	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/mpich"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// These libraries have no algorithms to offer, and their eager limits are knobs. The chooser can still compose their calls.

func (Library) Offers(collectives.Op, tuning.Layout) []collectives.Offer { return nil }

func (Library) Obstacle(collectives.Op, bool, string) (string, []collectives.Offer) {
	return "only this library's documented variables are tuned", nil
}

func (Library) Vet(collectives.Op, collectives.Candidate, int) (collectives.Offer, bool) {
	return collectives.Offer{}, false
}

func (l Library) VetCall(op collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
	return l.Vet(op, c, ranks)
}

func (Library) Safest(collectives.Op) collectives.Safety { return collectives.Fast }

func (Library) Limits(protocols.Transport) []protocols.Limit { return nil }

func (Library) EagerVariables() []string { return nil }

func (Library) Racing(d tuning.Deployment) tuning.Deployment { return d }

func (Library) Variant(collectives.Op, collectives.Candidate, tuning.Layout) string { return "" }

func (Library) Switch(collectives.Op, collectives.Candidate, tuning.Layout) string { return "" }

func (Library) Canary(tuning.Block) tuning.Deployment { return tuning.Deployment{} }

func (Library) Touched(collectives.Rule) []collectives.Op { return nil }

func (Library) Forward([]string) tuning.Deployment {
	return tuning.Deployment{Groups: []tuning.Group{{Name: tuning.RulesGroup}}}
}

func (Library) Mishandles(check bench.Trial, ranks int) bool {
	return mpich.MishandlesReduceScatter(check, ranks)
}

func (Library) CheckRules(string) []mpi.Finding {
	return []mpi.Finding{{Line: 1, Severity: mpi.Fault, Problem: "no format of rules is known for this library", Effect: "not be checked: name another library with --mpirun"}}
}

func (Library) Loading(_, _ string) []tuning.Variable { return nil }

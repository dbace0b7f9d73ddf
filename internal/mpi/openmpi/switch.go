package openmpi

import (
	"fmt"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// widestElement is the bytes of a long double complex.
const widestElement = 32

func (l Library) VetCall(op collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
	offer, runs := l.Vet(op, c, ranks)
	switch {
	case isGlobal(c):
		return offer, false
	// With fewer elements than ranks the library runs another algorithm, which was not shown to be right.
	case op == collectives.Iallreduce && c.Algorithm == "rabenseifner":
		offer.Safety, offer.MinBytes, runs = collectives.Strict, ranks*widestElement, true
	case !op.Describe().Nonblocking:
		offer.Safety = collectives.SafetyOf(op, true)
	}
	return offer, runs
}

func (l Library) Switch(op collectives.Op, c collectives.Candidate, layout tuning.Layout) string {
	if op.IsMore() {
		return fmt.Sprintf("%s=%d", algorithmParameter(op), l.description.AlgorithmID(op, c.Algorithm))
	}
	return l.Variant(op, c, layout)
}

func (l Library) Forward(names []string) tuning.Deployment {
	list, files := l.forwarding("forward-chooser.conf", names, names)
	premises := append(rulesPremises(), envPrefix+libnbc+"*_algorithm", envPrefix+"mca_base_env*")
	return tuning.Deployment{Groups: []tuning.Group{{Name: tuning.RulesGroup, Variables: []tuning.Variable{list}, Premises: premises}}, Files: files}
}

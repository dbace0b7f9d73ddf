package intel

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/mpi/mpich"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// classics are the presets whose functions were seen to be these algorithms. They
// alone are strict: the others are known only by number.
var classics = map[collectives.Op]map[int]string{
	collectives.Allgather:     {1: "recursive_doubling", 2: "brucks", 3: "ring"},
	collectives.Allreduce:     {1: "recursive_doubling", 2: "rabenseifner", 8: "ring"},
	collectives.Alltoall:      {1: "brucks", 2: "scattered", 3: "pairwise"},
	collectives.Bcast:         {1: "binomial", 2: "scatter_recursive_doubling_allgather", 3: "scatter_ring_allgather"},
	collectives.Gather:        {1: "binomial"},
	collectives.Reduce:        {2: "binomial", 5: "rabenseifner"},
	collectives.ReduceScatter: {1: "recursive_halving", 2: "pairwise", 3: "recursive_doubling"},
	collectives.Scatter:       {1: "binomial"},
}

func adjust(op collectives.Op) string { return "I_MPI_ADJUST_" + strings.ToUpper(string(op)) }

// The classics come first, for a budget that ends early.
func (l Library) Offers(op collectives.Op, layout tuning.Layout) (offers []collectives.Offer) {
	var numbered []collectives.Offer
	for _, preset := range l.description.Algorithms {
		switch offer, runs := l.Vet(op, collectives.Candidate{Algorithm: preset.Name}, layout.Ranks); {
		case preset.Op != op || !runs:
		case offer.Safety == collectives.Fast:
			numbered = append(numbered, offer)
		default:
			offers = append(offers, offer)
		}
	}
	return append(offers, numbered...)
}

// Where a preset does not suit, the library silently runs another.
func (l Library) Vet(op collectives.Op, c collectives.Candidate, ranks int) (collectives.Offer, bool) {
	isClassic, runs := classics[op][l.description.AlgorithmID(op, c.Algorithm)] != "", true
	offer := collectives.Offer{Candidate: c, Safety: collectives.SafetyOf(op, isClassic), Span: collectives.Gapless}
	switch {
	case c.Algorithm == "rabenseifner":
		offer.MinBytes, runs = ranks*bench.WordBytes, op == collectives.Reduce || ranks >= 4
	case c.Algorithm == "recursive_doubling" && op == collectives.Allgather:
		runs = ranks&(ranks-1) == 0
	}
	return offer, runs
}

func (Library) Safest(op collectives.Op) collectives.Safety {
	return collectives.SafetyOf(op, classics[op] != nil)
}

var rulesPremises = []string{"I_MPI_ADJUST_*", "I_MPI_TUNING*", "I_MPI_CBWR", "I_MPI_FABRICS", "I_MPI_COLL_*"}

// Only the ranges' upper ends count, and the last
// rule takes all that is left, on communicators of any size.
func (l Library) Deploy(settings tuning.Settings, blocks []tuning.Block) (deployment tuning.Deployment) {
	group := tuning.Group{Name: tuning.RulesGroup, Premises: rulesPremises}
	for _, op := range collectives.All() {
		for _, block := range blocks {
			if rules := block.RulesFor(op); len(rules) > 0 {
				group.Variables = append(group.Variables, tuning.Variable{Name: adjust(op), Value: l.ranges(rules, block.Ranks)})
			}
		}
	}
	if len(group.Variables) > 0 {
		deployment.Groups = []tuning.Group{group}
	}
	deployment.AddKnobs(settings, layers.Premises)
	return deployment
}

func (l Library) ranges(rules collectives.Rules, ranks int) string {
	var ranges []string
	next := 0
	for i, rule := range rules {
		id := l.description.AlgorithmID(rule.Op, rule.Algorithm)
		switch {
		case i == len(rules)-1 && next == 0:
			return strconv.Itoa(id)
		case i == len(rules)-1:
			rule.ToBytes = math.MaxInt32
		case rules[i+1].Candidate == rule.Candidate:
			continue
		case rule.Op == collectives.ReduceScatter:
			rule.ToBytes = (rule.ToBytes+1)*ranks - 1 // its size is the total
		}
		ranges, next = append(ranges, fmt.Sprintf("%d:%d-%d", id, next, rule.ToBytes)), rule.ToBytes+1
	}
	return strings.Join(ranges, ";")
}

func (l Library) Obstacle(op collectives.Op, _ bool, _ string) (string, []collectives.Offer) {
	if value := l.description.Parameter(siteChoice + adjust(op)); value != "" {
		return fmt.Sprintf("the default already sets %s=%s; remove it to tune that collective", adjust(op), value), nil
	}
	return "", nil
}

// Presets are built from one another in ways that
// the library does not tell.
func (Library) Touched(collectives.Rule) []collectives.Op { return collectives.All() }

func (Library) Mishandles(check bench.Trial, ranks int) bool {
	return mpich.MishandlesReduceScatter(check, ranks)
}

func (Library) Limits(protocols.Transport) []protocols.Limit { return nil }

func (Library) Racing(d tuning.Deployment) tuning.Deployment { return d }

// The library reads its presets once, so only compositions can be chosen for a call.
func (Library) VetCall(collectives.Op, collectives.Candidate, int) (collectives.Offer, bool) {
	return collectives.Offer{}, false
}

func (Library) Switch(collectives.Op, collectives.Candidate, tuning.Layout) string { return "" }

func (Library) Forward([]string) tuning.Deployment {
	return tuning.Deployment{Groups: []tuning.Group{{Name: tuning.RulesGroup, Premises: rulesPremises}}}
}

func (Library) Variant(collectives.Op, collectives.Candidate, tuning.Layout) string { return "" }

func (Library) Canary(tuning.Block) tuning.Deployment { return tuning.Deployment{} }

package openmpi

import (
	"slices"
	"strconv"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// libnbc is the component that runs the nonblocking collectives.
const libnbc = "coll_libnbc_"

// fastWhenForced are the algorithms of the further collectives that are right within the fast level's assumptions.
// The rest of those that are not strict were not shown to be right in place and on every rank count.
var fastWhenForced = map[collectives.Op][]string{
	collectives.Ibcast:             {"chain"},
	collectives.ReduceScatterBlock: {"recursive_halving", "butterfly"},
}

func mayBeForced(op collectives.Op, c collectives.Candidate) bool {
	return slices.Contains(strict[op], c.Algorithm) || slices.Contains(fastWhenForced[op], c.Algorithm)
}

func algorithmParameter(op collectives.Op) string {
	if op.Describe().Nonblocking {
		return libnbc + string(op) + "_algorithm"
	}
	return "coll_tuned_" + string(op) + "_algorithm"
}

// forcing returns the variables that deploy a rule for one of the further collectives.
func (l Library) forcing(rule collectives.Rule) []tuning.Variable {
	id := l.description.AlgorithmID(rule.Op, rule.Algorithm)
	if !rule.Op.IsMore() || id == 0 {
		return nil
	}
	variables := []tuning.Variable{variable(algorithmParameter(rule.Op), strconv.Itoa(id))}
	if !rule.Op.Describe().Nonblocking {
		variables = append(variables, tuning.Variable{Name: dynamicRules, Value: "1"})
	}
	return variables
}

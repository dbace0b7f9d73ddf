package openmpi

import (
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

const dynamicRules = envPrefix + "coll_tuned_use_dynamic_rules"

// rightWhenForced are, beside the strict ones, the algorithms that keep every call
// right as long as no rule is looked up for them. Those of collectives that a
// description lacks are here by number too.
var rightWhenForced = map[collectives.Op][]string{
	collectives.Allgather: {"linear", "bruck", "recursive_doubling", "ring", "neighbor"},
	collectives.Alltoall:  {"linear", "pairwise", "modified_bruck", "linear_sync"},
	collectives.Gather:    {"basic_linear", "binomial"},
	collectives.Scatter:   {"basic_linear", "binomial", "linear_nb"},
	"allgatherv":          {"1", "default", "2", "bruck", "3", "ring", "4", "neighbor"},
	"alltoallv":           {"1", "basic_linear", "2", "pairwise"},
}

// weighTuned weighs a parameter of coll/tuned, such as bcast_algorithm.
func (l Library) weighTuned(parameter, value string, s mpi.Situation) mpi.Effect {
	name, detail, isAlgorithm := strings.Cut(parameter, "_algorithm")
	if !isAlgorithm {
		name, _, _ = strings.Cut(parameter, "_") // as in alltoall_small_msg
	}
	op := collectives.Op(name)
	_, forced := l.forced(op, s)
	switch {
	case isAlgorithm && detail == "":
		return l.weighForced(op, s)
	// A rule has its own segment size and fan-out, so these reach only a forced algorithm.
	case detail == "_segmentsize", strings.HasSuffix(parameter, "_fanout"), isAlgorithm && forced:
		return mpi.Effect{}
	case isAlgorithm, slices.Contains(collectives.All(), op):
		return mpi.Effect{Spoiled: append(l.callers(op, s), op)}
	}
	// Where the tuning leaves dynamic rules off, they only let in the user's algorithms, which are weighed themselves.
	return mpi.AllUnless(parameter == "dynamic_rules_filename" && value == "" || parameter == "use_dynamic_rules")
}

// forced returns the algorithm that the user has chosen for a collective.
func (l Library) forced(op collectives.Op, s mpi.Situation) (algorithm string, isForced bool) {
	algorithm, isSet := mpi.Lookup(s.User, envPrefix+"coll_tuned_"+string(op)+"_algorithm")
	for _, a := range l.description.Algorithms {
		if a.Op == op && strconv.Itoa(a.ID) == algorithm {
			return a.Name, true
		}
	}
	return algorithm, isSet && !slices.Contains([]string{"0", "ignore"}, algorithm)
}

func (l Library) weighForced(op collectives.Op, s mpi.Situation) mpi.Effect {
	algorithm, isForced := l.forced(op, s)
	if !isForced {
		return mpi.Effect{}
	}
	// Other variables than coll/tuned's hand it calls that another component ran.
	handsOver := slices.ContainsFunc(s.Tuned, func(v tuning.Variable) bool {
		return strings.HasPrefix(v.Name, envPrefix+"coll_") && !strings.HasPrefix(v.Name, envPrefix+"coll_tuned_")
	})
	isSafe := l.isSafeToForce(op, algorithm, s)
	if !isSafe && !l.isDynamic(s) {
		return mpi.Effect{All: true, Why: "does nothing now; the rules would switch it on, and it may change results. " +
			"Remove it, or set " + dynamicRules + "=1 to have it"}
	} else if !isSafe && handsOver {
		return mpi.Effect{All: true, Why: "would get calls from the rules that another component runs now, and may change their results"}
	}
	// In 4.1 a rule beats a forced algorithm, and in 5.0 it is the other way round.
	if l.isVersion4() || handsOver {
		return mpi.Effect{Spoiled: append(l.callers(op, s), op)}
	}
	return mpi.Effect{Spoiled: l.callers(op, s), Beaten: []collectives.Op{op}}
}

// isDynamic reports whether forced algorithms would take effect with no tuning.
func (l Library) isDynamic(s mpi.Situation) bool {
	site, _ := l.siteSettings()
	value, _ := mpi.Lookup(slices.Concat(s.User, site), dynamicRules)
	return isSame(value, "1")
}

// isSafeToForce reports whether an algorithm keeps the promise of the safety level, and at least strict's.
func (l Library) isSafeToForce(op collectives.Op, algorithm string, s mpi.Situation) bool {
	site, isKnown := l.siteSettings()
	segment, isSegmented := mpi.Lookup(slices.Concat(s.User, s.Inherited, site), envPrefix+"coll_tuned_"+string(op)+"_algorithm_segmentsize")
	switch {
	case !isKnown, isSegmented && !isSame(segment, "0"), algorithm == "two_proc":
		return false
	case slices.Contains(strict[op], algorithm):
		return !op.Reduces() || s.Safety != collectives.Reproducible
	}
	return slices.Contains(rightWhenForced[op], algorithm)
}

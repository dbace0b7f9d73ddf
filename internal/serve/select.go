package serve

import (
	"fmt"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
)

// A Selection is the part of a tuning that a request is about, before the user's
// own settings have had their say.
type Selection struct {
	mpi.Entry
	publish.Delivery
	Answer tuning.Answer
	// Needed are the eager limits that the sweep inherited and left as they were.
	// The rules were measured under them, so a job must have them too.
	Needed  []tuning.Variable
	Denied  []jobenv.Conflict
	Library mpi.SettingsReader

	job cluster.Forecast
	// served is the level that rules are from, and deliver checks other portions of it.
	served  mpi.Served
	rules   mpi.Portion
	deliver func(...mpi.Portion) (publish.Delivery, error)
}

// Select picks from an index.
func (r Request) Select(index mpi.Index) (s Selection, err error) {
	if s.Library, err = libraries.Open(index.Library); err == nil && r.Tuning != "" {
		index, err = publish.IndexOf(r.Published, index, r.Tuning)
	}
	if err != nil {
		return s, err
	}
	s.job = r.Forecast(s.Library)
	var match mpi.Match
	if err = s.job.Doubt; err == nil {
		match, err = publish.MatchFor(index, s.job.Layout, r.Safety)
	}
	// The chooser finds each communicator's layout itself, so only the knobs depend on the job's.
	ruled, isPerCall := index.Chooser(r.Safety)
	switch {
	case isPerCall && err != nil:
		match = mpi.Match{Entry: ruled.Entry, Answer: ruled.Answer}
	case isPerCall:
		match.State = tuning.Tuned
	case err != nil:
		return s, err
	default:
		ruled = match
	}
	s.Entry, s.Answer = match.Entry, match.Answer
	rules, limits := ruled.Served.Portion, match.Served.Portion
	// One collective's rules come alone, since whoever asks for them is narrowing a fault down.
	if r.Only == onlyProtocols {
		rules = mpi.Portion{}
	} else if r.Only != "" {
		rules, limits = ruled.Served.ByCollective[collectives.Op(r.Only)], mpi.Portion{}
	}
	// A denial takes effect at once, without waiting for the next sweep.
	s.Denied = []jobenv.Conflict{}
	if i := slices.IndexFunc(rules.Algorithms, r.Deny.Deny); i >= 0 {
		s.Denied = append(s.Denied, jobenv.Conflict{Group: tuning.RulesGroup, Denied: rules.Algorithms[i].String()})
		rules = mpi.Portion{}
	}
	rules.Groups = slices.DeleteFunc(slices.Clone(rules.Groups), func(g tuning.Group) bool { return !isRules(g) })
	limits.Groups = slices.DeleteFunc(slices.Clone(limits.Groups), isRules)
	s.served, s.rules = ruled.Served, rules
	s.deliver = func(portions ...mpi.Portion) (publish.Delivery, error) {
		return publish.Deliver(r.Published, index, ruled.Entry, portions...)
	}
	if r.Only == "" && !isPerCall {
		for i := range rules.Groups {
			s.tie(&rules.Groups[i], limits.Groups)
		}
	}
	if s.Delivery, err = s.deliver(rules); err != nil {
		return s, err
	}
	knobs, err := publish.Deliver(r.Published, index, s.Entry, limits)
	s.Groups, s.Files = append(s.Groups, knobs.Groups...), append(s.Files, knobs.Files...)
	return s, err
}

// notes says what a job gets unless that is its own layout's tuning, and how its ranks differ from the measured ones.
func (s Selection) notes() (notes []string) {
	if s.Answer.Basis == tuning.Partial {
		return []string{"this job's layout was not measured, so only its communicators of measured layouts are tuned"}
	} else if s.Answer.State != tuning.Tuned || s.Answer.Basis != tuning.Measured {
		notes = append(notes, fmt.Sprintf("%s: %s", s.job.Layout, s.Answer))
	}
	if differing := s.job.Affinity.Unlike(s.Affinity); differing != (tuning.Affinity{}) && s.Answer.State == tuning.Tuned {
		notes = append(notes, fmt.Sprintf("this job's ranks are %s, and the tuning's were %s: 'switchpoint compare' shows what it gains",
			differing, s.Affinity.Unlike(s.job.Affinity)))
	}
	return notes
}

func isRules(group tuning.Group) bool { return group.Name == tuning.RulesGroup }

// tie makes rules depend on the eager limits that they were measured under: the
// tuning's, the sweep's inherited ones, and elsewhere the library's own.
func (s *Selection) tie(rules *tuning.Group, limits []tuning.Group) {
	eager := s.Library.EagerVariables()
	rules.Premises = slices.Concat(rules.Premises, eager)
	for _, limit := range limits {
		rules.Premises = append(rules.Premises, limit.Premises...)
	}
	for _, inherited := range s.Inherited {
		isReplaced := sets(tuning.Deployment{Groups: limits}.Variables(), inherited.Name)
		if jobenv.Matches(eager, inherited.Name) && !isReplaced && s.Library.Weigh(tuning.Variable{Name: inherited.Name}, s.situation(nil)).All {
			s.Needed = append(s.Needed, inherited)
		}
	}
}

func sets(variables []tuning.Variable, name string) bool {
	return slices.ContainsFunc(variables, func(v tuning.Variable) bool { return v.Name == name })
}

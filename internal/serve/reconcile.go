package serve

import (
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

// A weighed is a user's setting and its effect.
type weighed struct {
	tuning.Variable
	mpi.Effect
}

func (s Selection) situation(user []tuning.Variable) mpi.Situation {
	return mpi.Situation{
		Layout: s.Layout(), Safety: s.served.Safety, Algorithms: s.rules.Algorithms,
		Tuned: tuning.Deployment{Groups: s.Groups}.Variables(), Inherited: s.Inherited, User: user,
	}
}

// ruled returns those of some collectives that have rules.
func (s Selection) ruled(ops ...collectives.Op) []collectives.Op {
	return s.situation(nil).Ruled(func(a collectives.Algorithm) bool { return slices.Contains(ops, a.Op) })
}

// weigh returns the settings that a group may depend on, less those that it was measured under.
func (s Selection) weigh(group tuning.Group, user []tuning.Variable) (found []weighed) {
	situation := s.situation(user)
	for _, setting := range jobenv.Overriding(group.Premises, user, slices.Concat(s.Inherited, situation.Tuned)) {
		found = append(found, weighed{setting, s.Library.Weigh(setting, situation)})
	}
	return found
}

// Harmless returns the customary settings that match a premise and leave every group whole.
func (s Selection) Harmless() (harmless []tuning.Variable) {
	for _, setting := range s.Library.Customary() {
		var effects []weighed
		for _, group := range s.Groups {
			effects = append(effects, s.weigh(group, []tuning.Variable{setting})...)
		}
		if len(effects) > 0 && !effects[0].All && len(s.ruled(effects[0].Spoiled...)) == 0 {
			harmless = append(harmless, setting)
		}
	}
	return harmless
}

// reconcile returns the variables that a user's settings leave standing. It adds to
// the files any that take the place of the whole rules.
func (s *Selection) reconcile(user []tuning.Variable) (kept []tuning.Variable, dropped []jobenv.Conflict) {
	lacking := slices.IndexFunc(s.Needed, func(needed tuning.Variable) bool { return !sets(user, needed.Name) })
	for _, group := range s.Groups {
		settings := s.weigh(group, user)
		switch i := slices.IndexFunc(settings, func(w weighed) bool { return w.All }); {
		case isRules(group) && lacking >= 0:
			dropped = append(dropped, jobenv.Conflict{Group: group.Name, Lacking: s.Needed[lacking]})
		case i >= 0:
			dropped = append(dropped, jobenv.Conflict{Group: group.Name, Setting: settings[i].Variable, Why: settings[i].Why})
		case isRules(group):
			variables, conflicts := s.narrow(group, settings)
			kept, dropped = append(kept, variables...), append(dropped, conflicts...)
		default:
			kept = append(kept, group.Variables...)
		}
	}
	return kept, dropped
}

// narrow returns the rules' variables, less the collectives that some settings spoil.
func (s *Selection) narrow(rules tuning.Group, settings []weighed) (kept []tuning.Variable, dropped []jobenv.Conflict) {
	var spoiled []collectives.Op
	for i, w := range settings {
		// The chooser takes a call before the library can prefer the user's choice.
		if rules.Skip != "" {
			settings[i].Spoiled, settings[i].Beaten = slices.Concat(w.Spoiled, w.Beaten), nil
		}
		spoiled = append(spoiled, settings[i].Spoiled...)
	}
	kept = rules.Variables
	if spoiled = s.ruled(spoiled...); len(spoiled) > 0 {
		var isPossible bool
		if kept, isPossible = s.without(spoiled); !isPossible {
			w := settings[slices.IndexFunc(settings, func(w weighed) bool { return len(s.ruled(w.Spoiled...)) > 0 })]
			conflict := jobenv.Conflict{Group: rules.Name, Setting: w.Variable}
			if len(spoiled) < len(s.ruled(collectives.Every()...)) {
				conflict.Why = "affects " + listed(s.ruled(w.Spoiled...)) + ", and the tuning has no file of just the other rules"
			}
			return nil, []jobenv.Conflict{conflict}
		}
	}
	for _, w := range settings {
		if ops := s.ruled(slices.Concat(w.Spoiled, w.Beaten)...); len(ops) > 0 {
			dropped = append(dropped, jobenv.Conflict{Group: "rules for " + listed(ops), Setting: w.Variable, Collectives: ops})
		}
	}
	return kept, dropped
}

// without returns variables for the rules of all collectives but some, if files for
// just those were published and are whole.
func (s *Selection) without(spoiled []collectives.Op) ([]tuning.Variable, bool) {
	delivery, err := s.deliver(s.portionsWithout(spoiled)...)
	variables := tuning.Deployment{Groups: delivery.Groups}.Variables()
	for i, v := range variables {
		// A library that reads one file for all collectives can have only one's own.
		if v.Separator == "" && sets(variables[:i], v.Name) {
			return nil, false
		}
	}
	s.Files = append(s.Files, delivery.Files...)
	return variables, err == nil && len(variables) > 0
}

func (s Selection) portionsWithout(spoiled []collectives.Op) (portions []mpi.Portion) {
	if rules := s.rules.Groups[0]; rules.Skip != "" {
		return []mpi.Portion{{Folder: s.rules.Folder, Groups: []tuning.Group{rules.Skipping(spoiled...)}}}
	} else if slices.ContainsFunc(rules.Omissions, func(o []collectives.Op) bool { return slices.Equal(o, spoiled) }) {
		return []mpi.Portion{{Folder: s.rules.Folder, Groups: []tuning.Group{rules.Without(spoiled)}}}
	}
	for _, op := range s.ruled(collectives.Every()...) {
		if !slices.Contains(spoiled, op) {
			portions = append(portions, s.served.ByCollective[op])
		}
	}
	return portions
}

// listed returns "allreduce, bcast and reduce".
func listed(ops []collectives.Op) string {
	var names []string
	for _, op := range ops[:len(ops)-1] {
		names = append(names, string(op))
	}
	last := string(ops[len(ops)-1])
	if len(names) == 0 {
		return last
	}
	return strings.Join(names, ", ") + " and " + last
}

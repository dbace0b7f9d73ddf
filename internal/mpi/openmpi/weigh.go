package openmpi

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// talkative matches the parameters that only say what is printed.
var talkative = regexp.MustCompile(`_(verbose|dump_dynamic_rules|max_dynamic_errors)$`)

func (l Library) Weigh(setting tuning.Variable, s mpi.Situation) mpi.Effect {
	name, isParameter := strings.CutPrefix(setting.Name, envPrefix)
	if !isParameter {
		return mpi.AllUnless(strings.HasPrefix(name, ucx.Prefix) && (!l.mayUseUCX(s) || ucx.IsHarmless(setting, l.description, s)))
	}
	framework, rest, _ := strings.Cut(name, "_")
	component, parameter, _ := strings.Cut(rest, "_")
	measured, isKnown := l.measured(name, s)
	switch _, isTuned := mpi.Lookup(s.Tuned, l.spellings(name)...); {
	case talkative.MatchString(name), isKnown && isSame(setting.Value, measured):
		return mpi.Effect{}
	case isTuned:
		return mpi.Effect{All: true}
	case name == "coll":
		return l.weighComponents(setting.Value, s)
	case name == "pml":
		return mpi.AllUnless(l.keepsPML(setting.Value, s))
	case name == "smsc":
		return mpi.AllUnless(l.isVersion4()) // it has no such framework
	case framework == "btl":
		return mpi.AllUnless(!l.mayUseBTL(component, s.Layout))
	case framework == "coll" && component == "tuned" && parameter != "priority":
		return l.weighTuned(parameter, setting.Value, s)
	case framework == "coll" && component == "libnbc" && strings.HasSuffix(parameter, "_algorithm"):
		return mpi.Effect{Spoiled: []collectives.Op{collectives.Op(strings.TrimSuffix(parameter, "_algorithm"))}}
	case framework == "coll":
		return l.weighComponent(component, parameter, setting.Value, s)
	}
	return mpi.Effect{All: true}
}

// spellings returns the variables that set a parameter. 5.0 renamed vader, and takes both.
func (l Library) spellings(name string) []string {
	if l.isVersion4() {
		return []string{envPrefix + name}
	}
	name = envPrefix + name
	return []string{strings.Replace(name, "btl_vader_", "btl_sm_", 1), strings.Replace(name, "btl_sm_", "btl_vader_", 1)}
}

// measured returns the value that a parameter had when the tuning was verified.
func (l Library) measured(name string, s mpi.Situation) (string, bool) {
	names := l.spellings(name)
	if value, isSet := s.Measured(names...); isSet {
		return value, true
	} else if l.siteChoice() != "" && strings.HasPrefix(name, "coll_") {
		return "", false // the description is a later sweep's, since such a one makes no rules
	}
	return mpi.Lookup(l.description.Parameters, strings.TrimPrefix(names[0], envPrefix))
}

func (l Library) mayUseBTL(component string, layout tuning.Layout) bool {
	switch component {
	case "self":
		return false
	case "sm", "vader":
		return layout.Uses(protocols.SharedMemory) && (component == "vader" || !l.isVersion4())
	case "tcp", "openib", "usnic":
		return layout.Uses(protocols.Network)
	}
	return true
}

// isSame reports whether the library reads two values alike.
func isSame(a, b string) bool {
	x, isNumber := integer(a)
	y, isOther := integer(b)
	return a == b || isNumber && isOther && x == y
}

// integer reads a truth value, or an integer in any base that may end in k, m or g.
func integer(text string) (int, bool) {
	shift := 0
	switch text = strings.ToLower(text); {
	case slices.Contains([]string{"true", "yes", "enabled"}, text):
		return 1, true
	case slices.Contains([]string{"false", "no", "disabled"}, text):
		return 0, true
	case strings.LastIndexAny(text, "kmg") == len(text)-1 && text != "":
		shift, text = 10*(1+strings.Index("kmg", text[len(text)-1:])), text[:len(text)-1]
	}
	value, err := strconv.ParseInt(text, 0, 32)
	return int(value) << shift, err == nil
}

func (l Library) Customary() []tuning.Variable {
	settings := ucx.Customary()
	add := func(name string, values ...string) {
		for _, value := range values {
			settings = append(settings, variable(name, value))
		}
	}
	unwanted := []string{"hcoll", "ucc", "han", "ml"}
	for _, first := range unwanted {
		add("coll", "^"+first)
		for _, second := range unwanted {
			if second != first {
				add("coll", "^"+first+","+second)
			}
		}
	}
	add("coll_hcoll_enable", "0")
	add("coll_ucc_enable", "0")
	add("coll_tuned_use_dynamic_rules", "true")
	add("coll_tuned_alltoallv_algorithm", "1", "2", "basic_linear", "pairwise")
	add("coll_tuned_allgatherv_algorithm", "1", "2", "3", "4", "default", "bruck", "ring", "neighbor")
	add("pml", "ob1", "^ucx")
	for _, a := range l.description.Algorithms {
		add(algorithmParameter(a.Op), strconv.Itoa(a.ID), a.Name)
	}
	for _, p := range l.description.Parameters {
		if strings.HasPrefix(p.Name, "btl_") {
			add(p.Name, p.Value)
		}
	}
	return settings
}

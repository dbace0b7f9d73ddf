package openmpi

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
)

// cmUnusable is a description's parameter, set if pml cm has no network to run on.
const cmUnusable = "pml cm unusable"

// A selection is a framework's list of components: the only ones to use or, after
// a ^, those not to. A user's replaces the site's, and may let back in what that kept out.
type selection string

func (list selection) names() []string {
	return strings.FieldsFunc(strings.TrimLeft(string(list), "^"), func(r rune) bool { return r == ',' })
}

func (list selection) admits(component string) bool {
	return list == "" || strings.HasPrefix(string(list), "^") != slices.Contains(list.names(), component)
}

// measuredSelection returns a framework's list as the sweep had it.
func (l Library) measuredSelection(framework string, s mpi.Situation) (list selection, isKnown bool) {
	site, isKnown := l.siteSettings()
	value, _ := mpi.Lookup(slices.Concat(s.Inherited, site), envPrefix+framework)
	return selection(strings.Trim(value, `"`)), isKnown
}

// lacks reports whether a coll component is known not to be installed. Release 1.0.0
// recorded the priorities of only tuned and han.
func (l Library) lacks(component string) bool {
	return l.description.Parameter("coll_basic_priority") != "" && l.description.Parameter("coll_"+component+"_priority") == ""
}

// hanPart returns the effect of changing han: on the collectives that it ran, if any.
func (l Library) hanPart(s mpi.Situation) (effect mpi.Effect) {
	list, _ := l.measuredSelection("coll", s)
	if list.admits("han") && s.Layout.IsNested() && l.description.Number("coll_han_priority") > l.description.Number("coll_tuned_priority") {
		for _, op := range hanOps {
			effect.Spoiled = append(append(effect.Spoiled, op), l.callers(op, s)...)
		}
	}
	return effect
}

// weighComponents weighs a list for coll. A rule is made only where the sweep saw
// coll/tuned or han run the call, or to turn off what did, so it misses no other component.
func (l Library) weighComponents(value string, s mpi.Situation) mpi.Effect {
	measured, isKnown := l.measuredSelection("coll", s)
	list := selection(value)
	if !isKnown || !list.admits("tuned") || !list.admits("basic") {
		return mpi.Effect{All: true}
	}
	// The last stands for all that neither list names.
	for _, component := range slices.Concat(measured.names(), list.names(), []string{"?"}) {
		isIdle := l.lacks(component) && component != "?" || component == "han" && !s.Layout.IsNested()
		if list.admits(component) && !measured.admits(component) && !isIdle {
			return mpi.Effect{All: true, Why: "replaces the list that was measured, " + string(measured)}
		}
	}
	if !list.admits("han") || !list.admits("libnbc") { // han crosses nodes with libnbc
		return l.hanPart(s)
	}
	return mpi.Effect{}
}

// weighComponent weighs a priority, or a parameter of another component than coll/tuned.
func (l Library) weighComponent(component, parameter, value string, s mpi.Situation) mpi.Effect {
	n, isNumber := integer(value)
	tuned := l.description.Number("coll_tuned_priority")
	site, _ := l.siteSettings()
	list, _ := mpi.Lookup(slices.Concat(s.User, site), envPrefix+"coll")
	switch isLower := parameter == "priority" && isNumber && n < tuned; {
	case l.lacks(component), !selection(list).admits(component), parameter == "enable" && isNumber && n == 0:
		return mpi.Effect{}
	case component == "tuned" && isNumber && !isLower:
		if n < l.description.Number("coll_han_priority") {
			return mpi.Effect{}
		}
		return l.hanPart(s)
	case component == "han" && (isLower || parameter != "priority" || !s.Layout.IsNested()):
		return l.weighHan(parameter, s)
	case component == "han":
		_, movesTuned := mpi.Lookup(s.User, envPrefix+"coll_tuned_priority")
		return mpi.AllUnless(n > tuned && len(l.hanPart(s).Spoiled) > 0 && !movesTuned)
	case component == "ucc" && parameter != "enable":
		return mpi.AllUnless(isLower || !l.mayUseUCC(s))
	default:
		return mpi.AllUnless(isLower && n >= 0 && component != "tuned")
	}
}

// weighHan confines a parameter such as use_simple_bcast to the collective that it names.
func (l Library) weighHan(parameter string, s mpi.Situation) mpi.Effect {
	effect := l.hanPart(s)
	for word := range strings.SplitSeq(parameter, "_") {
		if op := collectives.Op(word); slices.Contains(hanOps, op) && len(effect.Spoiled) > 0 {
			return mpi.Effect{Spoiled: append(l.callers(op, s), op)}
		}
	}
	return effect
}

// mayUseUCC is false only if UCC, which is off unless enabled, is known to be off.
func (l Library) mayUseUCC(s mpi.Situation) bool {
	site, isKnown := l.siteSettings()
	value, isSet := mpi.Lookup(slices.Concat(s.User, s.Inherited, site), envPrefix+"coll_ucc_enable")
	return !isKnown || isSet && !isSame(value, "0")
}

// mayUseUCX reports whether messages may have gone through UCX in the sweep.
func (l Library) mayUseUCX(s mpi.Situation) bool {
	measured, isKnown := l.measuredSelection("pml", s)
	isTuned := slices.ContainsFunc(s.Tuned, func(v tuning.Variable) bool { return strings.HasPrefix(v.Name, ucx.Prefix) })
	return isTuned || len(ucx.Limits(l.description)) > 0 && (!isKnown || measured.admits("ucx"))
}

// keepsPML reports whether a list for pml ends in the component that was measured.
func (l Library) keepsPML(value string, s mpi.Situation) bool {
	measured, isKnown := l.measuredSelection("pml", s)
	list := selection(value)
	// A btl's knob is tuned only once it was seen to gain, which takes ob1.
	ranOB1 := slices.ContainsFunc(s.Tuned, func(v tuning.Variable) bool { return strings.HasPrefix(v.Name, envPrefix+"btl_") })
	isIdle := map[string]bool{"ucx": len(ucx.Limits(l.description)) == 0, "cm": l.description.Parameter(cmUnusable) != ""}
	return isKnown && !slices.ContainsFunc([]string{"ob1", "ucx", "cm"}, func(component string) bool {
		isNeedless := ranOB1 && component != "ob1" && !list.admits(component)
		return list.admits(component) != measured.admits(component) && !isIdle[component] && !isNeedless
	})
}

var mtlLine = regexp.MustCompile(`(?m)^mca:mtl:(\w+):version:`)

// describeCM says whether pml cm is out of the question: PSM needs a device, and
// any other mtl may run unless it is excluded.
func describeCM(info, devices string) []tuning.Variable {
	list := selection(infoValue(info, "mca:mtl:base:param:mtl:value"))
	for _, match := range mtlLine.FindAllStringSubmatch(info, -1) {
		pattern, needsDevice := map[string]string{"psm": "ipath*", "psm2": "hfi1*"}[match[1]]
		found, _ := filepath.Glob(filepath.Join(devices, pattern)) // the patterns are well formed
		if list.admits(match[1]) && (!needsDevice || len(found) > 0) {
			return nil
		}
	}
	return []tuning.Variable{{Name: cmUnusable, Value: "1"}}
}

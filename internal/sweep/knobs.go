package sweep

import (
	"fmt"
	"slices"
	"strconv"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
)

// knobs returns the site's and then the built-in ones, and notes on those of the site that cannot be tried.
// Those that start a thread need spare cores.
func (j Job) knobs(library libraries.Library, builtIn []tuning.Knob, inherited []tuning.Variable, hasSpareCores bool) (knobs []tuning.Knob, notes []string) {
	var named []string
	for _, own := range j.Config.Knobs {
		knob := siteKnob(library.Knob(own.Name), own, builtIn)
		_, isInherited := mpi.Lookup(inherited, knob.Name)
		leaveOut := func(why string) {
			notes = append(notes, fmt.Sprintf("The site's knob %s was left out: %s.", own.Name, why))
		}
		switch {
		case len(own.Values) == 0:
		case slices.Contains(named, knob.Name):
			leaveOut("it is listed under another name too")
		case jobenv.Matches(library.EagerVariables(), knob.Name):
			leaveOut("every sweep tunes the eager limits, up to max_eager")
		case isInherited:
			leaveOut("the sweep's own environment sets it, which is taken for the site's choice. Unset it there")
		default:
			knobs = append(knobs, knob)
		}
		named = append(named, knob.Name)
	}
	own := len(knobs)
	for _, knob := range builtIn {
		_, isInherited := mpi.Lookup(inherited, knob.Name, knob.Clash)
		switch {
		case !j.Config.BuiltinKnobs || isInherited || slices.Contains(named, knob.Name) || knob.Thread && !hasSpareCores:
		case slices.ContainsFunc(knobs[:own], func(k tuning.Knob) bool { return k.Name == knob.Clash }):
			notes = append(notes, fmt.Sprintf("%s was left out: beside the site's knob %s it can hang programs.", knob.Name, knob.Clash))
		default:
			knobs = append(knobs, knob)
		}
	}
	return knobs, notes
}

// siteKnob gives a knob the site's values and level. It keeps what the library knows of its price.
func siteKnob(knob tuning.Knob, own config.Knob, builtIn []tuning.Knob) tuning.Knob {
	if i := slices.IndexFunc(builtIn, func(k tuning.Knob) bool { return k.Name == knob.Name }); i >= 0 {
		knob.Transport, knob.Memory, knob.Price, knob.Thread = builtIn[i].Transport, builtIn[i].Memory, builtIn[i].Price, builtIn[i].Thread
	}
	knob.Values, knob.Safety, knob.Reason, knob.Site = slices.Clone(own.Values), own.Level(), "The site's configuration says so.", true
	number := func(value string) int { n, _ := strconv.Atoi(value); return n }
	if knob.Ordered = !slices.ContainsFunc(knob.Values, func(value string) bool { return strconv.Itoa(number(value)) != value }); knob.Ordered {
		slices.SortFunc(knob.Values, func(a, b string) int { return number(a) - number(b) })
	}
	return knob
}

// untestedNotes names the published knobs that are known only from their manuals.
func untestedNotes(knobs []tuning.Knob, results []tuning.Result) (notes []string) {
	for _, knob := range knobs {
		if knob.Untested && slices.ContainsFunc(results, func(r tuning.Result) bool {
			return slices.ContainsFunc(r.Level(collectives.Fast).Knobs, func(s tuning.Setting) bool { return s.Name == knob.Name })
		}) {
			notes = append(notes, fmt.Sprintf("%s is untested: Switchpoint knows it only from its manual. %s", knob.Name, onlyProof))
		}
	}
	return notes
}

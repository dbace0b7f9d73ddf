package terminal

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/site/demand"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// mostUnserved layouts are named; the JSON has all.
const mostUnserved = 5

var depths = map[tuning.Depth]string{
	tuning.Searched:   "all algorithms",
	tuning.Carried:    "a like layout's settings",
	tuning.LimitsOnly: "eager limits",
}

// Tried says what a sweep is expected to try on a layout.
func Tried(f tuner.Forecast, layout tuning.Layout) string {
	if i := slices.IndexFunc(f.Visits, func(v tuner.Visit) bool { return v.Layout == layout }); i >= 0 {
		return depths[f.Visits[i].Depth]
	}
	return "nothing"
}

// Outlook says in some sentences what a budget will and won't cover.
func Outlook(f tuner.Forecast) []string {
	var sentences []string
	if f.Widens {
		sentences = append(sentences, "This sweep has collectives or sizes that earlier ones lacked. Their layouts keep what they get, "+
			"but count as not measured in what follows. 'switchpoint sweep --extend' keeps to the last sweep's.")
	}
	sentences = append(sentences, fmt.Sprintf("Measurements speak for %s of the node-hours now, and would for about %s afterwards.",
		demand.Percent(f.Before), demand.Percent(f.After)))
	if f.Hoped > f.After {
		sentences = append(sentences, fmt.Sprintf("If a higher eager limit gains, that alone would bring it to about %s.", demand.Percent(f.Hoped)))
	}
	var unserved []string
	for _, d := range f.Unserved[:min(len(f.Unserved), mostUnserved)] {
		unserved = append(unserved, d.Layout.String())
	}
	if more := len(f.Unserved) - len(unserved); more > 0 {
		unserved = append(unserved, fmt.Sprintf("and %d more", more))
	}
	if len(unserved) > 0 {
		sentences = append(sentences, fmt.Sprintf("Still not measured would be: %s.", strings.Join(unserved, "; ")))
	}
	if f.Enough > 0 {
		sentences = append(sentences, fmt.Sprintf("The budget is short: with --budget %s, one sweep would reach about %s.", f.Enough, demand.Percent(f.Most)))
	}
	if f.Assumed {
		sentences = append(sentences, "No launch has been timed on these nodes yet, so this is a rough guess.")
	}
	return sentences
}

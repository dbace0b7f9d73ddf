package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/units"
)

func (r reporter) verdict() Section {
	s := section("Verdict", r.Evidence)
	for _, warning := range r.Warnings {
		s.Blocks = append(s.Blocks, Block{Warning: warning})
	}
	if len(r.Layouts) == 0 {
		s.say("These measurements have no collectives, so there is nothing to choose.")
		return s
	}
	s.Blocks = append(s.Blocks, Block{Headlines: []Headline{r.gain(), r.worst(), r.changed(), r.cost()}})
	if r.Evidence != report.Verified {
		s.say("These measurements were imported. The choices are advice, and their gains have not been verified.")
	}
	layouts, changes := Table{Head: []string{"Layout", "Speed-up", "Worst cell", "Where"}}, Table{Title: "What changed", Head: []string{"What changed", "Sizes", "Layout", "Speed-up there", "Price"}}
	losses := Table{Title: "Cells that clearly lost", Head: []string{"Cells that clearly lost over 5%", "Layout", "Speed-up"}}
	for _, l := range r.Layouts {
		if l.Worst == nil {
			layouts.add(layoutText(l), r.whyDefault(l), "-", "-")
		} else {
			layouts.add(layoutText(l), gainText(l.Gain), gainText(&l.Worst.Gain), cellText(*l.Worst))
		}
		for _, c := range l.Changes {
			changes.add(c.What, units.Range(c.FromBytes, c.ToBytes), l.Layout.String(), gainText(c.Gain), cmp.Or(c.Price, "-"))
		}
		if verdict := l.Level(r.Safety).Verified; verdict != nil {
			for _, loss := range verdict.Losses {
				losses.add(cellText(loss), l.Layout.String(), loss.Gain.String())
			}
		}
	}
	if len(r.Layouts) > 1 {
		s.table(layouts)
	}
	s.table(changes)
	s.table(losses)
	for _, l := range r.Layouts {
		if verdict := l.Level(r.Safety).Verified; verdict != nil && len(verdict.Workloads) > 0 {
			s.say("%s: The speed-ups of the point-to-point workloads were: %s.", l.Layout, terminal.Workloads(*verdict))
			for _, flood := range verdict.Floods {
				s.say("%s: %s", l.Layout, flood)
			}
		}
		for _, note := range l.Notes {
			s.say("%s: %s", l.Layout, note)
		}
	}
	return s
}

func (r reporter) whyDefault(l report.Layout) string {
	if r.Evidence != report.Verified {
		return "-"
	}
	return l.Answer(r.Safety).String()
}

// gain is the largest layout's where gains were verified, since those have an
// interval, and else the mean over all cells.
func (r reporter) gain() Headline {
	h, largest := Headline{Label: "Speed-up"}, r.Layouts[len(r.Layouts)-1]
	var ratios []float64
	for _, l := range r.Layouts {
		for _, c := range l.Cells {
			ratios = append(ratios, c.Gain.Ratio)
		}
	}
	switch {
	case r.Evidence != report.Verified && len(ratios) == 0:
		h.Value, h.Detail = "unknown", "the default was not measured"
	case r.Evidence != report.Verified:
		h.Value, h.Detail = fmt.Sprintf("%.2f×", stat.GeometricMean(ratios, nil)), "over "+count(len(ratios), "cell")+", with no interval"
	case largest.Gain == nil:
		h.Value, h.Detail = "none", layoutText(largest)+": "+r.whyDefault(largest)
	default:
		h.Value = fmt.Sprintf("%.2f×", largest.Gain.Ratio)
		h.Detail = fmt.Sprintf("%.2f to %.2f over all cells, on %s", largest.Gain.Low, largest.Gain.High, layoutText(largest))
		if distances := terminal.ByDistance(*largest.Level(r.Safety).Verified); distances != "-" {
			h.Detail += "; by core distance: " + distances
		}
	}
	return h
}

func (r reporter) worst() Headline {
	h, least := Headline{"Worst cell", "none", "no cell was compared"}, math.Inf(1)
	for _, l := range r.Layouts {
		if l.Worst == nil || l.Worst.Gain.Ratio >= least {
			continue
		}
		gain := l.Worst.Gain
		least, h.Value, h.Detail = gain.Ratio, fmt.Sprintf("%.2f×", gain.Ratio), fmt.Sprintf("%s, %d ranks", cellText(*l.Worst), l.Ranks)
		if gain.Low < gain.High {
			h.Detail = fmt.Sprintf("%.2f to %.2f, %s", gain.Low, gain.High, h.Detail)
		}
	}
	return h
}

func (r reporter) changed() Headline {
	limits, knobs, rules := 0, 0, 0
	for _, l := range r.Layouts {
		choices := l.Choices(r.Safety)
		limits, knobs, rules = limits+len(choices.Protocols), knobs+len(choices.Knobs), rules+len(choices.Rules)
	}
	return Headline{"What changed", count(limits+knobs+rules, "setting"),
		fmt.Sprintf("%s, %s and %s, on %s", count(limits, "eager limit"), count(knobs, "other knob"), count(rules, "algorithm rule"), count(len(r.Layouts), "layout"))}
}

func (r reporter) cost() Headline {
	if r.Evidence != report.Verified {
		return Headline{"The sweep cost", "nothing", "imported on " + r.Sweeps[0].Created.Format(time.DateOnly)}
	}
	var seconds, nodeHours float64
	launches := 0
	for _, s := range r.Sweeps {
		seconds, nodeHours, launches = seconds+s.Cost.Seconds, nodeHours+s.Cost.NodeHours(), launches+s.Cost.Launches
	}
	return Headline{"The sweep cost", (time.Duration(math.Round(seconds)) * time.Second).String(),
		fmt.Sprintf("%s node-hours in %s", humanize.FtoaWithDigits(nodeHours, 3), english.Plural(launches, "launch", "launches"))}
}

func (r reporter) fast() Section {
	s := section("What fast adds", r.Evidence)
	totals, rules := Table{Head: []string{"Layout", "Speed-up at strict", "At fast"}}, Table{Title: "Only at fast", Head: []string{"Only at fast", "Sizes", "Layout", "Speed-up there"}}
	for _, l := range r.Layouts {
		strict, fast := report.SummaryOf(l.Result, collectives.Strict, r.Evidence), report.SummaryOf(l.Result, collectives.Fast, r.Evidence)
		totals.add(layoutText(l), gainText(strict.Gain), gainText(fast.Gain))
		for _, c := range fast.Changes {
			if !slices.ContainsFunc(strict.Changes, func(own report.Change) bool { own.Gain = c.Gain; return own == c }) {
				rules.add(c.What, units.Range(c.FromBytes, c.ToBytes), l.Layout.String(), gainText(c.Gain))
			}
		}
	}
	if len(rules.Rows) > 0 {
		s.say("The fast level assumes commutative reduction ops, and the same counts and datatypes on all ranks.")
		s.table(totals)
		s.table(rules)
	} else if len(r.Layouts) > 0 {
		s.say("Nothing: fast has the same settings as strict.")
	}
	return s
}

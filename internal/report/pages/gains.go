package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// mostUnfolded losses are shown without being asked for.
const mostUnfolded = 40

func (r reporter) layouts() Section {
	s := section("What gains", r.Evidence)
	if len(r.Layouts) == 0 {
		return s
	}
	s.Blocks = []Block{{Headlines: []Headline{r.changed(), r.worst(), r.cost()}}}
	table := Table{Title: "Layouts", Head: []string{"Layout", "Speed-up over the default", "By core distance", "Worst case", "Its speed-up"}}
	workloads := Table{Title: "Point-to-point messages", Head: []string{"Point-to-point pattern", "Layout", "Speed-up over the default"}}
	var cells []tuning.CellGain
	for _, l := range r.Layouts {
		verdict := *cmp.Or(l.Level(r.Safety).Verified, &tuning.Verdict{})
		if cells = append(cells, l.Cells...); l.Worst != nil {
			table.add(layoutText(l), gainText(l.Gain), terminal.ByDistance(verdict), cellText(*l.Worst), gainText(&l.Worst.Gain))
		} else if r.Evidence == report.Verified {
			table.add(layoutText(l), l.Answer(r.Safety).String(), "-", "-", "-")
		}
		for _, w := range verdict.Workloads {
			workloads.add(string(w.Op), l.Layout.String(), w.Gain.String())
		}
	}
	if len(cells) > 0 {
		s.say("Measured on %s.", terminal.Scope(cells))
	}
	s.table(table)
	s.table(workloads)
	return s
}

func (r reporter) losses() Section {
	s, table := section("What loses", r.Evidence), Table{Head: []string{"Clearly over 5% slower", "Layout", "Speed-up over the default"}}
	for _, l := range r.Layouts {
		for _, loss := range l.Losses {
			table.add(cellText(loss), l.Layout.String(), loss.Gain.String())
		}
	}
	if len(table.Rows) > mostUnfolded {
		table.Title = "Cells that clearly lose"
	}
	s.table(table)
	return s
}

func (r reporter) changes() Section {
	s := section("What is changed", r.Evidence)
	table := Table{Title: "Settings", Head: []string{"Setting", "Sizes", "Layout", "Speed-up there", "Against", "Price"}}
	for _, l := range r.Layouts {
		for _, c := range l.Changes {
			table.add(c.What, units.Range(c.FromBytes, c.ToBytes), l.Layout.String(), gainText(c.Gain), c.Against, cmp.Or(c.Price, "-"))
		}
	}
	s.table(table)
	return s
}

func (r reporter) notes() Section {
	s, table := section("The sweep's notes"), Table{Title: "Notes", Head: []string{"Layout", "Note"}}
	for _, l := range r.Layouts {
		for _, flood := range cmp.Or(l.Level(r.Safety).Verified, &tuning.Verdict{}).Floods {
			table.add(l.Layout.String(), flood.String())
		}
		for _, note := range l.Notes {
			table.add(l.Layout.String(), note)
		}
	}
	s.table(table)
	return s
}

func (r reporter) worst() Headline {
	h, least := Headline{"Worst case", "none", "no cell was compared"}, math.Inf(1)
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
		fmt.Sprintf("%s, %s and %s, on %s", count(limits, "eager limit"), count(knobs, "other parameter"), count(rules, "algorithm rule"), count(len(r.Layouts), "layout"))}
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
	totals, rules := Table{Title: "Strict and fast", Head: []string{"Layout", "Speed-up at strict", "At fast"}}, Table{Title: "Only at fast", Head: []string{"Only at fast", "Sizes", "Layout", "Speed-up there", "Against"}}
	for _, l := range r.Layouts {
		strict, fast := report.SummaryOf(l.Result, collectives.Strict, r.Evidence), report.SummaryOf(l.Result, collectives.Fast, r.Evidence)
		totals.add(layoutText(l), gainText(strict.Gain), gainText(fast.Gain))
		for _, c := range fast.Changes {
			if !slices.ContainsFunc(strict.Changes, func(own report.Change) bool { own.Gain, own.Against = c.Gain, c.Against; return own == c }) {
				rules.add(c.What, units.Range(c.FromBytes, c.ToBytes), l.Layout.String(), gainText(c.Gain), c.Against)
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

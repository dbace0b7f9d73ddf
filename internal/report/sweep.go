package report

import (
	"cmp"
	"fmt"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/internal/units"
	"switchpoint/protocols"
)

// mostLosses are listed; the JSON has all.
const mostLosses = 10

var standings = map[tuning.Standing]string{
	tuning.First:     "published",
	tuning.Wider:     "published, as it covers more than the last tuning",
	tuning.Better:    "published, as it is clearly better than the last tuning",
	tuning.Withdraws: "published, as the last tuning no longer holds up",
	tuning.NotBetter: "not published, as it is not clearly better than the current tuning",
	tuning.Narrower:  "not published, as the current tuning covers collectives or sizes that it lacks",
	tuning.Holds:     "the current tuning still holds",
}

func standing(t tuning.Tuning, result tuning.Result) string {
	switch {
	case !result.Standing.Publishes() || t.Held == "":
		return standings[result.Standing]
	case t.Held == tuning.Pin:
		return "staged, as the current tuning is pinned; 'switchpoint promote' serves it"
	}
	return "staged; 'switchpoint promote' serves it"
}

// Tuning returns a sweep's closing table, with the details of one safety level.
func Tuning(t tuning.Tuning, safety collectives.Safety) string {
	p := newPage()
	p.line("Tuning %s for %s on %s", t.ID, t.Library, t.Partition)
	for _, result := range t.Results {
		p.line("\n%s%s: %s", result.Layout, oversubscribed(result.Oversubscribed), standing(t, result))
		p.levels(result)
		if level := result.Level(safety); level.Verified != nil {
			p.changes(level)
			p.losses(level)
		}
		p.paths(result.Paths)
		if len(result.Notes) > 0 {
			p.line("\n  %s", strings.Join(result.Notes, "\n  "))
		}
	}
	return p.String()
}

func (p *page) levels(result tuning.Result) {
	p.line("\n  SAFETY\tRULES\tSPEED-UP, ALL CELLS (95%%)\tBY CORE DISTANCE")
	for _, level := range result.Levels {
		if level.Verified == nil {
			p.line("  %s\t0\tthe default stays\t-", level.Safety)
			continue
		}
		var distances []string
		for _, d := range level.Verified.ByDistance {
			if d.Distance != protocols.Unknown {
				distances = append(distances, fmt.Sprintf("%s %.2f", d.Distance, d.Gain.Ratio))
			}
		}
		p.line("  %s\t%d\t%s\t%s", level.Safety, len(level.Rules), interval(level.Verified.Gain), cmp.Or(strings.Join(distances, ", "), "-"))
	}
}

func (p *page) changes(level tuning.Level) {
	p.line("\n  CHANGED AT %s\tSIZES\tSPEED-UP THERE (95%%)", strings.ToUpper(string(level.Safety)))
	gains := level.Verified.Changes
	for i, s := range level.Protocols {
		p.line("  %s eager limit (%.2gx memory a message)\t%s\t%s", s.Transport, s.MemoryFactor(),
			sizes(min(s.DefaultLimit, s.EagerLimit), max(s.DefaultLimit, s.EagerLimit)), interval(gains[i]))
	}
	for i, rule := range level.Rules {
		p.line("  %s: %s\t%s\t%s", rule.Op, rule.Candidate, sizes(rule.FromBytes, rule.ToBytes), interval(gains[len(level.Protocols)+i]))
	}
}

func sizes(from, to int) string {
	if to == 0 {
		return "-"
	}
	return units.Bytes(from) + " to " + units.Bytes(to)
}

func (p *page) losses(level tuning.Level) {
	losses := level.Verified.Losses
	if len(losses) == 0 {
		p.line("\n  No cell clearly lost over 5%% in %d launches a side.", level.Verified.Launches)
		return
	}
	p.line("\n  CELLS THAT LOST\tSIZE\tDISTANCE\tSPEED-UP (95%%)")
	for _, loss := range losses[:min(len(losses), mostLosses)] {
		p.line("  %s\t%s\t%s\t%s", loss.Op, units.Bytes(loss.Bytes), loss.Distance, interval(&loss.Gain))
	}
	if len(losses) > mostLosses {
		p.line("  and %d that lost less, which tuning.json and --json list", len(losses)-mostLosses)
	}
}

package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// mostLosses are listed; the JSON has all.
const mostLosses = 10

var standings = map[tuning.Standing]string{
	tuning.First:        "published",
	tuning.Wider:        "published, as it covers more than the last tuning",
	tuning.Better:       "published, as it is clearly better than the last tuning",
	tuning.Withdraws:    "published, as the last tuning no longer holds up",
	tuning.NotBetter:    "not published, as it is not clearly better than the current tuning",
	tuning.Narrower:     "not published, as the current tuning covers collectives or sizes that it lacks",
	tuning.Inconclusive: "not measured to the end, as the time ran out; nothing is published",
	tuning.Holds:        "the current tuning still holds",
}

// Standing says what became of a result.
func Standing(standing tuning.Standing, held tuning.Hold) string {
	switch {
	case !standing.Publishes() || held == "":
		return standings[standing]
	case held == tuning.Pin:
		return "staged, as the current tuning is pinned; 'switchpoint promote' serves it"
	}
	return "staged; 'switchpoint promote' serves it"
}

// Tuning returns a sweep's closing table, with the details of one safety level.
func Tuning(t tuning.Tuning, safety collectives.Safety) string {
	return closingTable(t, safety, func(result tuning.Result) string { return Standing(result.Standing, t.Held) })
}

func closingTable(t tuning.Tuning, safety collectives.Safety, fate func(tuning.Result) string) string {
	p := newPage()
	p.line("Tuning %s for %s on %s", t.ID, t.Library, t.Partition)
	for _, result := range t.Results {
		p.line("\n%s%s: %s", result.Layout, report.Oversubscribed(result.Oversubscribed), fate(result))
		p.levels(result)
		if level := result.Level(safety); level.Verified != nil {
			p.changes(result, safety)
			p.workloads(*level.Verified)
			p.losses(*level.Verified)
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
			p.line("  %s\t0\t%s\t-", level.Safety, result.Answer(level.Safety))
			continue
		}
		p.line("  %s\t%d\t%s\t%s", level.Safety, len(level.Rules), interval(level.Verified.Gain), ByDistance(*level.Verified))
	}
}

// ByDistance lists the gains at the core distances that were met.
func ByDistance(verdict tuning.Verdict) string {
	var distances []string
	for _, d := range verdict.ByDistance {
		if d.Distance != protocols.Unknown {
			distances = append(distances, fmt.Sprintf("%s %.2f", d.Distance, d.Gain.Ratio))
		}
	}
	return cmp.Or(strings.Join(distances, ", "), "-")
}

func (p *page) changes(result tuning.Result, safety collectives.Safety) {
	p.line("\n  CHANGED AT %s\tSIZES\tSPEED-UP THERE (95%%)\tAGAINST\tPRICE", strings.ToUpper(string(safety)))
	for _, c := range report.SummaryOf(result, safety, report.Verified).Changes {
		p.line("  %s\t%s\t%s\t%s\t%s", c.What, units.Range(c.FromBytes, c.ToBytes), interval(c.Gain), c.Against, cmp.Or(c.Price, "-"))
	}
}

// Workloads lists the gains on the point-to-point workloads.
func Workloads(verdict tuning.Verdict) string {
	var gains []string
	for _, w := range verdict.Workloads {
		gains = append(gains, fmt.Sprintf("%s %.2f", w.Op, w.Gain.Ratio))
	}
	return strings.Join(gains, ", ")
}

func (p *page) workloads(verdict tuning.Verdict) {
	if len(verdict.Workloads) > 0 {
		p.line("\n  Point-to-point workloads: %s.", Workloads(verdict))
	}
	for _, flood := range verdict.Floods {
		p.line("  %s", flood)
	}
}

// effects lists some knobs under a heading.
func (p *page) effects(heading string, effects []tuning.Effect) {
	if len(effects) > 0 {
		p.line("\n%s\tVALUE\tSIZES\tVERIFIED SPEED-UP THERE (95%%)\tPRICE", heading)
	}
	for _, e := range effects {
		p.line("%s\t%s\t%s\t%s\t%s", e.Name, e.Value, units.Range(e.FromBytes, e.ToBytes), interval(e.Gain), e.Price)
	}
}

func (p *page) losses(verdict tuning.Verdict) {
	losses := verdict.Losses
	if len(losses) == 0 {
		p.line("\n  No cell clearly lost over 5%% in %d launches a side.", verdict.Launches)
		return
	}
	p.line("\n  CELLS THAT LOST\tSIZE\tDISTANCE\tSPEED-UP (95%%)")
	for _, loss := range losses[:min(len(losses), mostLosses)] {
		p.line("  %s\t%s\t%s\t%s", loss.Op, units.Bytes(loss.Bytes), loss.Distance, interval(&loss.Gain))
	}
	if len(losses) > mostLosses {
		p.line("  and %d that lost less, which --json lists", len(losses)-mostLosses)
	}
}

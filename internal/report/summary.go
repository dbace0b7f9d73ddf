package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

// A Summary is what one safety level gains on a layout. Gains that were not
// verified have no interval: their ends are their ratio.
type Summary struct {
	// Gain is nil where the default stays, or is not known.
	Gain    *stats.Gain       `json:"gain"`
	Worst   *tuning.CellGain  `json:"worst_cell"`
	Changes []Change          `json:"changes"`
	Cells   []tuning.CellGain `json:"cells"`
	// Losses are the cells that clearly lose over 5% at some core distance, the worst first.
	Losses []tuning.CellGain `json:"losses"`
}

// A Change is a rule or a knob's setting, with its gain where it applies.
type Change struct {
	What      string      `json:"what"`
	FromBytes int         `json:"from_bytes"`
	ToBytes   int         `json:"to_bytes"`
	Gain      *stats.Gain `json:"gain"`
	// Against is what the gain is over.
	Against string `json:"against"`
	// Price is a knob's.
	Price string `json:"price,omitempty"`
}

// SummaryOf sums up a level's verdict, or else the curves that it was selected on.
func SummaryOf(result tuning.Result, safety collectives.Safety, evidence Evidence) Summary {
	level := result.Level(safety)
	var verdict tuning.Verdict
	if evidence == SelectedOn {
		verdict = selectedOn(result, level.Rules)
	} else if level.Verified != nil {
		verdict = *level.Verified
	}
	s := Summary{Gain: verdict.Gain, Cells: append([]tuning.CellGain{}, verdict.Cells...), Changes: []Change{}, Losses: append([]tuning.CellGain{}, verdict.Losses...)}
	settings := level.Effects()
	knobsAgainst, rulesAgainst := "the default", "the default"
	if len(settings) > 0 {
		rulesAgainst = "the default algorithm, with the parameters tuned"
	}
	if len(settings) > 1 {
		knobsAgainst = "the other tuned parameters alone"
	}
	if all := slices.Concat(verdict.Losses, verdict.Cells); len(all) > 0 {
		s.Worst = new(slices.MinFunc(all, tuning.CellGain.Compare))
	}
	for i, e := range settings {
		what := e.Name + "=" + e.Value
		if i < len(level.Protocols) {
			what = fmt.Sprintf("%s (%sx memory a message)", e.Name, units.Number(level.Protocols[i].MemoryFactor(), 2))
		}
		s.Changes = append(s.Changes, Change{what, e.FromBytes, e.ToBytes, e.Gain, knobsAgainst, e.Price})
	}
	for i, rule := range level.Rules {
		c := Change{What: fmt.Sprintf("%s: %s", rule.Op, rule.Candidate), FromBytes: rule.FromBytes, ToBytes: rule.ToBytes, Against: rulesAgainst}
		if i += len(level.Protocols); i < len(verdict.Changes) {
			c.Gain = verdict.Changes[i]
		}
		s.Changes = append(s.Changes, c)
	}
	return s
}

// selectedOn reads off the curves what some rules gain where the default was timed.
func selectedOn(result tuning.Result, rules collectives.Rules) (verdict tuning.Verdict) {
	for _, base := range result.Curves {
		if !base.IsDefault() {
			continue
		}
		for _, p := range base.Points {
			if chosen, known := result.Curve(base.Op, rules.Choice(base.Op, p.Bytes)).At(p.Bytes); known {
				verdict.Cells = append(verdict.Cells, tuning.CellGain{Op: base.Op, Bytes: p.Bytes, Gain: bare(chosen.Gain)})
			}
		}
	}
	verdict.Gain = meanOf(verdict.Cells, func(collectives.Op, int) bool { return true })
	for _, rule := range rules {
		verdict.Changes = append(verdict.Changes, meanOf(verdict.Cells, rule.Covers))
	}
	return verdict
}

func bare(ratio float64) stats.Gain { return stats.Gain{Ratio: ratio, Low: ratio, High: ratio} }

func meanOf(cells []tuning.CellGain, keep func(collectives.Op, int) bool) *stats.Gain {
	var ratios []float64
	for _, c := range cells {
		if keep(c.Op, c.Bytes) {
			ratios = append(ratios, c.Gain.Ratio)
		}
	}
	if len(ratios) == 0 {
		return nil
	}
	return new(bare(stat.GeometricMean(ratios, nil)))
}

// Oversubscribed returns the label that follows a layout whose ranks outnumbered its cores.
func Oversubscribed(is bool) string {
	if is {
		return ", oversubscribed"
	}
	return ""
}

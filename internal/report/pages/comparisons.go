package pages

import (
	"strconv"
	"time"

	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/tuning"
)

var (
	goodFill, badFill, noticeFill = new(plot.Blue.Tint(0.25)), new(plot.Vermilion.Tint(0.3)), new(plot.Orange.Tint(0.3))

	outcomeFills = map[tuning.Outcome]*plot.Colour{tuning.Faster: goodFill, tuning.Slower: badFill, tuning.Failed: badFill}
)

func (r reporter) comparisons() Section {
	s := section("Programs and other comparisons", report.Verified)
	table := Table{Head: []string{"Name", "Result", "Speed-up", "Baseline", "Tuned", "Measured", "On"}}
	losses := Table{Head: []string{"Clearly over 5% slower than the baseline", "In", "Speed-up"}}
	for _, c := range r.Comparisons {
		result, gain, layout := c.Outcome.Words(), "-", c.Layout.String()+report.Oversubscribed(c.Oversubscribed)
		if c.Gain != nil {
			gain = c.Gain.Fine()
		}
		if c.Collectives != nil && len(c.Collectives.Losses) > 0 {
			result += ", with " + count(len(c.Collectives.Losses), "losing cell")
			for _, loss := range c.Collectives.Losses {
				losses.add(cellText(loss), c.Name+", "+c.ID, loss.Gain.String())
			}
		}
		row := table.add(c.Name, result, gain, terminal.Side(c, c.Baseline), terminal.Side(c, c.Tuned), terminal.Measured(c),
			layout+"; "+strconv.Itoa(c.Pairs)+" pairs of runs on "+c.Created.Format(time.DateOnly))
		row[0].Hover, row[1].Hover, row[1].Fill = c.ID, c.Failure, outcomeFills[c.Outcome]
	}
	if len(losses.Rows) > mostUnfolded {
		losses.Title = "Cells that clearly lost"
	}
	s.table(table)
	s.table(losses)
	return s
}

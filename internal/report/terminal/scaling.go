package terminal

import (
	"fmt"
	"strings"

	"switchpoint/internal/app/scaling"
	"switchpoint/internal/report"
	"switchpoint/internal/sys/units"
)

// A Scaling is a model, and what it says of runs that were not made.
type Scaling struct {
	*scaling.Model
	Predictions []scaling.Prediction `json:"predictions"`
	Wall        *scaling.Wall        `json:"wall"`
}

func (s Scaling) String() string {
	p := newPage()
	p.line("Model of %s over %s, from %d runs up to %s%s", s.Name, strings.Join(s.Parameters, " and "), s.Runs, s.Base, report.Oversubscribed(s.Oversubscribed))
	p.line("\nCOMPUTATION\tSECONDS A RANK\tERROR")
	for _, f := range append([]scaling.Function{{Name: "all", Fit: s.Computation}}, s.Functions...) {
		if f.MemoryBound > 0 {
			f.Formula += fmt.Sprintf(", of which %.0f%% slows with the memory", 100*f.MemoryBound)
		}
		p.line("%s\t%s\t%.0f%%", f.Name, f.Formula, 100*f.Error)
	}
	if s.Memory != nil {
		p.line("\nA rank's memory = %s bytes", s.Memory.Formula)
	}
	for _, c := range s.Communications {
		p.line("\n%s (%s): calls * %s + %.2g * computation", c.Name, c.Kind, c.Form, c.Waiting)
		if c.CoreWaiting > 0 {
			p.line("  + %.2g * the computation of the other ranks on its core", c.CoreWaiting)
		}
		p.line("  calls = %s; calls * m = %s bytes; alpha = %.3g us; beta = %.3g us/B", c.Calls.Formula, c.Bytes.Formula, c.Alpha, c.Beta)
	}
	p.line("\nPREDICTED\tTIME\tIN MPI\tTUNED\tWILL DOMINATE")
	for _, at := range s.Predictions {
		var parts []string
		for _, part := range at.Parts[:min(len(at.Parts), 3)] {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", part.Name, 100*part.Seconds/at.Seconds.Value))
		}
		p.line("%s\t%s\t%.0f%%\t%s\t%s", at.At, estimate(at.Seconds), 100*at.Communication/at.Seconds.Value, units.Seconds(at.Tuned), strings.Join(parts, ", "))
	}
	for _, at := range s.Predictions {
		if at.Unsettled != nil {
			p.line("\nThe runs do not settle %s: %s.\n%s", at.At, at.Unsettled.Cause, furtherRun(at))
		}
	}
	if w := s.Wall; w != nil {
		p.line("\nRANKS\tPREDICTED TIME\tSPEED-UP\tEFFICIENCY\tTUNED SPEED-UP")
		for _, step := range w.Steps {
			p.line("%d\t%s\t%s\t%.0f%%\t%s", step.Ranks, estimate(step.Seconds), units.Number(step.SpeedUp, 3), 100*step.Efficiency, units.Number(step.Tuned, 3))
		}
		if w.Bounded {
			p.line("\nThe wall: past %d ranks, doubling them gains under a tenth. The speed-up is bounded, by %s.", w.Default.Ranks, units.Number(w.Default.SpeedUp, 3))
			p.line("Tuned, those are %d ranks and %s.", w.Tuned.Ranks, units.Number(w.Tuned.SpeedUp, 3))
		} else {
			p.line("\nThese runs show no wall: the speed-up is not bounded. Larger ones may show a cost that they hide.")
		}
	}
	p.notes(s.Notes)
	return p.String()
}

func furtherRun(p scaling.Prediction) string {
	run := p.Unsettled.Run
	if run == nil {
		return "No smaller run would narrow its range much."
	}
	return fmt.Sprintf("Profile %s, which takes about %s. If it does, the range narrows from %.1f to %.1f times.", run.At, units.Seconds(run.Seconds), p.Seconds.Width(), run.Width)
}

func estimate(e scaling.Estimate) string {
	return fmt.Sprintf("%s (%s to %s)", units.Seconds(e.Value), units.Seconds(e.Low), units.Seconds(e.High))
}

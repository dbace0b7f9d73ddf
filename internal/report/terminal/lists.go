package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/report"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// History returns a table of sweeps.
func History(sweeps []store.Sweep) string {
	p := newPage()
	p.line("ID\tPARTITION\tLIBRARY\tSTATUS\tTOOK\tSTRICT SPEED-UP BY RANKS x PER NODE")
	for _, sweep := range sweeps {
		var outcomes []string
		for _, o := range sweep.Layouts {
			text := "default"
			if o.Gain != nil {
				text = fmt.Sprintf("%.2f", o.Gain.Ratio)
			}
			switch {
			case o.Standing == tuning.Inconclusive:
				text = tuning.Unanswered.String()
			case o.Standing == tuning.Holds:
				text += ", still holds"
			case !o.Standing.Publishes():
				text += ", not published"
			case o.Held != "":
				text += ", staged"
			}
			outcomes = append(outcomes, fmt.Sprintf("%dx%d: %s%s", o.Ranks, o.PPN, text, report.Oversubscribed(o.Oversubscribed)))
		}
		p.line("%s\t%s\t%s\t%s\t%s\t%s", sweep.ID, sweep.Partition, cmp.Or(sweep.Library, sweep.LibraryName, "-"), sweep.Status,
			time.Duration(sweep.Seconds+0.5)*time.Second, cmp.Or(strings.Join(outcomes, "; "), trouble(sweep), "-"))
	}
	return p.String()
}

// trouble says in a line why a sweep has no result.
func trouble(sweep store.Sweep) string {
	if job := sweep.Job; sweep.InSlurm() && job.ID != 0 {
		return cluster.Job{ID: job.ID, State: job.State, Reason: job.Reason}.String()
	}
	return report.Cause(sweep)
}

// Explanations returns a table of the choices for one collective and layout.
func Explanations(all []choose.Explanation) string {
	p := newPage()
	p.line("%s on %s, at %s (sweep %s)\n", all[0].Op, all[0].Layout, all[0].Safety, all[0].Tuning)
	p.line("SIZE\tALGORITHM\tBASIS\tAPPLIED\tSPEED-UP\tMEASURED\tPREDICTED\tRUNNER-UP\tSWITCHES")
	for _, e := range all {
		applied, gain, runnerUp := "no", "-", "-"
		if e.Applied {
			applied = "yes"
		}
		if e.Gain > 0 {
			gain = fmt.Sprintf("%.2f", e.Gain)
		}
		if r := e.RunnerUp; r != nil {
			runnerUp = r.Candidate().String()
			if r.Measured > 0 {
				runnerUp += ", " + units.Micros(r.Measured)
			}
		}
		var switches []string
		if s := e.SwitchBelow; s != nil {
			switches = append(switches, fmt.Sprintf("%s up to %s", s.Algorithm, units.Precise(s.Bytes)))
		}
		if s := e.SwitchAbove; s != nil {
			switches = append(switches, fmt.Sprintf("%s from %s", s.Algorithm, units.Precise(s.Bytes)))
		}
		p.line("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", units.Exact(e.Bytes), e.Candidate(), e.Basis, applied, gain,
			units.Micros(e.Measured), units.Micros(e.Predicted), runnerUp, cmp.Or(strings.Join(switches, "; "), "-"))
	}
	p.line("\nSpeed-ups are over the default algorithm under the tuned parameters. The choice was made on these times, so they run high.")
	p.effects("KNOB", all[0].Knobs)
	return p.String()
}

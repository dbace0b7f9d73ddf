package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"switchpoint/internal/choose"
	"switchpoint/internal/units"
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
			if !o.Standing.Publishes() {
				text += ", not published"
			}
			outcomes = append(outcomes, fmt.Sprintf("%dx%d: %s%s", o.Ranks, o.PPN, text, oversubscribed(o.Oversubscribed)))
		}
		cause, _, _ := strings.Cut(sweep.Error, "\n")
		p.line("%s\t%s\t%s\t%s\t%s\t%s", sweep.ID, sweep.Partition, sweep.Library, sweep.Status,
			time.Duration(sweep.Seconds+0.5)*time.Second, cmp.Or(strings.Join(outcomes, "; "), cause, "-"))
	}
	return p.String()
}

// Explanations returns a table of the choices for one collective and layout.
func Explanations(all []choose.Explanation) string {
	p := newPage()
	p.line("%s on %s, at %s (tuning %s)\n", all[0].Op, all[0].Layout, all[0].Safety, all[0].Tuning)
	p.line("SIZE\tALGORITHM\tBASIS\tAPPLIED\tSPEED-UP WHEN SELECTED")
	for _, e := range all {
		applied, gain := "no", "-"
		if e.Applied {
			applied = "yes"
		}
		if e.Gain > 0 && !e.Candidate().IsDefault() {
			gain = fmt.Sprintf("%.2f", e.Gain)
		}
		p.line("%s\t%s\t%s\t%s\t%s", units.Exact(e.Bytes), e.Candidate(), e.Basis, applied, gain)
	}
	return p.String()
}

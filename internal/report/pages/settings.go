package pages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/report"
	"switchpoint/internal/serve/jobenv"
)

func (r reporter) settings() Section {
	s := section("The variables")
	if r.Evidence != report.Verified {
		return s
	}
	table := Table{Title: "Variables by layout", Head: []string{"Layout", "From", "Who gets them", "Variables"}}
	for _, l := range r.Layouts {
		sweep := r.Sweeps[slices.IndexFunc(r.Sweeps, func(s report.Sweep) bool { return s.ID == l.Tuning })]
		origin := fmt.Sprintf("sweep %s of %s, on %s (%s)", sweep.ID, sweep.Created.Format(time.DateOnly), count(sweep.Cost.Nodes, "node"), sweep.Cost.Processor)
		exports, _ := jobenv.Sh.Write(jobenv.Change{Set: l.Variables}) // sh can carry any value
		table.add(layoutText(l), origin, r.receivers(l), strings.TrimSpace(exports))[3].Code = true
	}
	s.say("These are for this library alone. The line above sets them for you, and leaves your own settings standing.")
	s.table(table)
	return s
}

func (r reporter) receivers(l report.Layout) string {
	switch {
	case l.Choices(r.Safety).IsEmpty():
		return "nobody: the default stays"
	case len(l.Variables) == 0:
		return "nobody: they are not published"
	case !l.Current:
		return "jobs that ask for this tuning"
	case r.Safety != r.JobsSafety:
		return "jobs that ask for " + string(r.Safety)
	}
	return "jobs now"
}

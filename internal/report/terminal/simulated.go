package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/app"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/sys/units"
)

// Forecast shows simulated runs, beside the model's if there is one.
func Forecast(f app.Forecast) string {
	p := newPage()
	p.line("Simulated on %s, with %s placement.", f.Topology, f.Placement)
	p.costs(f.Costs)
	p.line("\nRANKS\tNODES\tSIMULATED TIME\tSPEED-UP\tMODEL'S TIME")
	for _, run := range f.Runs {
		p.line("%d\t%d\t%s\t%s\t%s", run.Ranks, run.Nodes, units.Seconds(run.Seconds), units.Number(run.SpeedUp, 3), units.Seconds(run.ModelSeconds))
	}
	wall := func(ranks int) string {
		if ranks == 0 {
			return "not among these counts"
		}
		return fmt.Sprintf("at %d ranks", ranks)
	}
	if f.ModelWall != nil {
		p.line("\nThe simulated wall is %s, and the model's is %s.", wall(f.Wall), wall(*f.ModelWall))
	}
	return p.String()
}

// A SimulatedSweep is advice for more ranks than could be measured.
type SimulatedSweep struct {
	Topology string           `json:"topology"`
	Costs    p2p.Costs        `json:"costs"`
	Advice   []simgrid.Advice `json:"advice"`
}

func (s SimulatedSweep) String() string {
	p := newPage()
	p.line("Simulated on %s. This is advice only: nothing was measured, stored or published.", s.Topology)
	p.costs(s.Costs)
	p.line("\nRANKS\tCOLLECTIVE\tSIZE\tBEST\tSIMULATED TIME\tDEFAULT'S\tUNFINISHED")
	for _, a := range s.Advice {
		p.line("%d\t%s\t%s\t%s\t%s\t%s\t%s", a.Ranks, a.Op, units.Range(a.Bytes, a.Bytes), cmp.Or(a.Algorithm, "-"),
			units.Micros(a.Micros), units.Micros(a.DefaultMicros), cmp.Or(strings.Join(a.Unfinished, ", "), "-"))
	}
	if slices.ContainsFunc(s.Advice, func(a simgrid.Advice) bool { return len(a.Unfinished) > 0 }) {
		p.line("\nUnfinished algorithms ran out of time or memory. Raise --budget, or narrow --collectives and --sizes.")
	}
	return p.String()
}

package terminal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"

	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning/profile"
)

func (p *page) costs(costs p2p.Costs) {
	if p.line("The network's costs are %s.", costs.Network); costs.Network.Basis == p2p.Nominal {
		p.line("To fit them, run 'switchpoint sweep' on two nodes or more.")
	}
}

// Mapping shows a placement beside the plain ones.
func Mapping(m place.Mapping) string {
	const mostHosts = 32
	p, hosts := newPage(), cluster.ByHost(m.Placement)
	p.line("PLACEMENT\tESTIMATED COST\tPAIRS CUT\tBYTES x HOPS")
	row := func(name string, s place.Score) {
		p.line("%s\t%s\t%d\t%s", name, units.Micros(s.Cost), s.CutPairs, humanize.SIWithDigits(s.HopBytes, 1, "B"))
	}
	if m.Method == place.Mapped {
		row(string(m.Method), m.Score)
	}
	row(string(place.Block), m.Block)
	row(string(place.Cyclic), m.Cyclic)
	if p.line("\nEstimated gain in communication: %.2fx over block, %.2fx over cyclic.", m.GainOverBlock, m.GainOverCyclic); m.Method != place.Mapped {
		p.line("Nothing better than %s placement was found.", m.Method)
	}
	p.costs(m.Costs)
	p.line("\nHOST\tRANKS, BY CORE")
	for _, slots := range hosts[:min(len(hosts), mostHosts)] {
		var ranks []string
		for _, slot := range slots {
			ranks = append(ranks, strconv.Itoa(slot.Rank))
		}
		p.line("%s\t%s", slots[0].Host, strings.Join(ranks, " "))
	}
	if len(hosts) > mostHosts {
		p.line("and %d more hosts: see --json, --rankfile, --machinefile or --slurm-hostfile", len(hosts)-mostHosts)
	}
	return p.String()
}

// Division shows each job's nodes.
func Division(d place.Division) string {
	p := newPage()
	p.line("JOB\tRANKS\tMEAN HOPS\tROUTES INSIDE\tUNDER FIRST-FIT\tNODES")
	for i, part := range d.Jobs {
		p.line("%s\t%d\t%.2f\t%.0f%%\t%.2f, %.0f%%\t--nodelist=%s", part.Name, part.Ranks, part.MeanHops, 100*part.Inside,
			d.FirstFit[i].MeanHops, 100*d.FirstFit[i].Inside, shellescape.Quote(part.Nodelist))
	}
	if s := d.Simulated; s != nil {
		p.line("\nSimulated, all jobs' traffic takes %s, against %s on first-fit's nodes, or %s if mapped there.", units.Seconds(s.Seconds), units.Seconds(s.FirstFit), units.Seconds(s.FirstFitMapped))
	}
	return p.String()
}

// Order shows a phase's rounds.
func Order(o place.Order) string {
	p := newPage()
	messages := func(flows []profile.Flow) string {
		var pairs []string
		for _, f := range flows {
			pairs = append(pairs, fmt.Sprintf("%d>%d", f.Src, f.Dst))
		}
		return strings.Join(pairs, " ")
	}
	p.line("ROUND\tTIME\tCOMPUTE\tMESSAGES")
	if len(o.Local) > 0 {
		p.line("local\t-\t-\t%s", messages(o.Local))
	}
	for i, round := range o.Rounds {
		p.line("%d\t%s\t%s\t%s", i+1, units.Micros(round.Micros), units.Micros(round.Compute), messages(round.Messages))
	}
	p.line("\n\tIN ROUNDS\tIN RANK ORDER\tGAIN\tALL AT ONCE\tGAIN")
	row := func(basis string, t place.Times) {
		p.line("%s\t%s\t%s\t%.2fx\t%s\t%.2fx", basis, units.Micros(t.Rounds), units.Micros(t.RankOrder), t.GainOverRankOrder, units.Micros(t.AllAtOnce), t.GainOverAllAtOnce)
	}
	if row("predicted", o.Predicted); o.Simulated != nil {
		row("simulated", *o.Simulated)
	}
	if p.line(""); cmp.Or(o.Simulated, &o.Predicted).GainOverAllAtOnce <= 1 {
		p.line("Posting everything at once does as well, if your network shares its links fairly under that load.")
	}
	p.costs(o.Costs)
	return p.String()
}

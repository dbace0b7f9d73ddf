package pages

import (
	"fmt"
	"strconv"
	"strings"

	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning/profile"
)

// threads adds what a profile says of OpenMP.
func (s *Section) threads(p profile.Profile) {
	if p.OpenMP == nil {
		return
	}
	o, ranks := p.OpenMP, float64(p.Ranks)
	regions := Table{Head: []string{"Parallel region", "Runs", "Time a rank", "Threads waiting"}}
	for _, r := range o.Regions[:min(len(o.Regions), mostRows)] {
		regions.add(r.Name, strconv.FormatInt(r.Count, 10), units.Seconds(r.Seconds/ranks), percent(r.Imbalance))
	}
	targets := Table{Head: []string{"Target region", "Runs", "Time a rank", "To the device", "From it"}}
	for _, r := range o.Targets[:min(len(o.Targets), mostRows)] {
		targets.add(r.Name, strconv.FormatInt(r.Count, 10), units.Seconds(r.Seconds/ranks), units.Bytes(int(r.ToDevice)), units.Bytes(int(r.FromDevice)))
	}
	teams := Table{Head: []string{"Rank", "Threads", "On CPUs", "Ran in domains", "Pages by domain"}}
	for _, team := range o.Teams[:min(len(o.Teams), mostRows)] {
		var ran, pages []string
		for _, d := range team.Domains {
			if pages = append(pages, fmt.Sprintf("%d: %s", d.Index, units.Bytes(int(d.Bytes)))); d.Sightings > 0 {
				ran = append(ran, strconv.Itoa(d.Index))
			}
		}
		teams.add(strconv.Itoa(team.Rank), strconv.Itoa(team.Threads), strconv.Itoa(team.CPUs), strings.Join(ran, ", "), strings.Join(pages, ", "))
	}
	for _, table := range []Table{regions, targets, teams} {
		s.table(table)
	}
	for _, f := range o.Findings {
		s.Blocks = append(s.Blocks, Block{Warning: f.Cause + " " + f.Cure})
	}
	for _, missing := range o.Missing {
		s.say("%s", missing)
	}
}

// Package arrange finds the best way to spend some cores on one program, or on
// several that are coupled.
package arrange

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// MostComponents bounds a search, whose work triples with each.
const MostComponents = 8

// mostUnits is how finely cores are shared out. Beyond it they go in equal lots.
const mostUnits = 1 << 14

// A Component is a program, with its time on each rank count.
type Component struct {
	Name    string
	Seconds func(ranks int) float64
}

// A Plan is one component on some ranks, or plans that run in turn or side by side.
type Plan struct {
	Component string  `json:"component,omitempty"`
	InTurn    []Plan  `json:"in_turn,omitempty"`
	Beside    []Plan  `json:"side_by_side,omitempty"`
	Ranks     int     `json:"ranks"`
	Seconds   float64 `json:"seconds"`
}

// A set has a bit for each component.
type set uint

// A cell is the best time of a set on up to so many units of cores, and how it is reached.
type cell struct {
	seconds float64
	// part is split off, and gets units of its own, or all in turn if that is 0. A
	// lone component has no part, and uses units.
	part  set
	units int
}

type search struct {
	components []Component
	lot        int
	best       [][]cell
}

// Coupled returns the quickest plan. Components of one group in inTurn never run side by side.
func Coupled(components []Component, cores int, inTurn [][]int) Plan {
	s := search{components: components, lot: (cores + mostUnits - 1) / mostUnits, best: make([][]cell, 1<<len(components))}
	units := cores / s.lot
	for whole := set(1); int(whole) < len(s.best); whole++ {
		s.best[whole] = slices.Repeat([]cell{{seconds: math.Inf(1)}}, units+1)
		if whole&(whole-1) == 0 {
			s.alone(whole)
			continue
		}
		// Swapping two parts changes nothing, so the part is always the one with the first component.
		for part := (whole - 1) & whole; part > 0; part = (part - 1) & whole {
			if part&(whole&-whole) != 0 {
				s.split(whole, part, !slices.ContainsFunc(inTurn, func(group []int) bool { return part.meets(group) && (whole &^ part).meets(group) }))
			}
		}
	}
	return s.plan(set(len(s.best)-1), units)
}

func (s set) meets(group []int) bool {
	return slices.ContainsFunc(group, func(i int) bool { return s&(1<<i) != 0 })
}

// alone may leave cores idle, since more ranks can be slower.
func (s search) alone(one set) {
	best, component := s.best[one], s.components[bits.TrailingZeros(uint(one))]
	for units := 1; units < len(best); units++ {
		if best[units] = (cell{seconds: component.Seconds(units * s.lot), units: units}); best[units-1].seconds <= best[units].seconds {
			best[units] = best[units-1]
		}
	}
}

func (s search) split(whole, part set, mayOverlap bool) {
	best, first, second := s.best[whole], s.best[part], s.best[whole&^part]
	own := 1
	for units := 1; units < len(best); units++ {
		if seconds := first[units].seconds + second[units].seconds; seconds < best[units].seconds {
			best[units] = cell{seconds, part, 0}
		}
		if !mayOverlap || units < 2 {
			continue
		}
		// Neither part slows with more cores, so the slower is quickest where they cross.
		for own < units-1 && first[own].seconds > second[units-own].seconds {
			own++
		}
		for _, share := range []int{own, max(own-1, 1)} {
			if seconds := max(first[share].seconds, second[units-share].seconds); seconds < best[units].seconds {
				best[units] = cell{seconds, part, share}
			}
		}
	}
}

func (s search) plan(whole set, units int) Plan {
	c := s.best[whole][units]
	if c.part == 0 {
		return Plan{Component: s.components[bits.TrailingZeros(uint(whole))].Name, Ranks: c.units * s.lot, Seconds: c.seconds}
	}
	p := Plan{Seconds: c.seconds}
	for _, part := range []Plan{s.plan(c.part, cmp.Or(c.units, units)), s.plan(whole&^c.part, units-c.units)} {
		switch {
		case c.units == 0 && part.InTurn != nil:
			p.InTurn, p.Ranks = append(p.InTurn, part.InTurn...), max(p.Ranks, part.Ranks)
		case c.units == 0:
			p.InTurn, p.Ranks = append(p.InTurn, part), max(p.Ranks, part.Ranks)
		case part.Beside != nil:
			p.Beside, p.Ranks = append(p.Beside, part.Beside...), p.Ranks+part.Ranks
		default:
			p.Beside, p.Ranks = append(p.Beside, part), p.Ranks+part.Ranks
		}
	}
	return p
}

// Script returns the plan as shell code, given each component's command. It fails if any does.
func (p Plan) Script(command func(Plan) string) string {
	var parts []string
	for _, part := range slices.Concat(p.InTurn, p.Beside) {
		parts = append(parts, part.Script(command))
	}
	switch {
	case p.InTurn != nil:
		return strings.Join(parts, " && ")
	case p.Beside != nil:
		return "(jobs=; " + strings.Join(append(parts, ""), ` & jobs="$jobs $!"; `) + "for job in $jobs; do wait $job || exit; done)"
	}
	return command(p)
}

package app

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/app/arrange"
	"switchpoint/internal/app/scaling"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// Hardware is what there is to spend.
type Hardware struct{ Cores, Nodes, CoresPerNode int }

// An Arrangement is the best way to spend it. Its times are predicted.
type Arrangement struct {
	// Options are one program's best layouts, and Plan is that of coupled ones.
	Options []arrange.Option `json:"options,omitempty"`
	Plan    *arrange.Plan    `json:"plan,omitempty"`
	Seconds float64          `json:"seconds"`
	Launch  string           `json:"launch"`
	Notes   []string         `json:"notes"`
}

// A Component is a modelled program.
type Component struct {
	Model *scaling.Model
	// At is complete, and run is the one most like it.
	At  profile.Setting
	run profile.Profile
}

// NewComponent takes from a setting the parameters that a model has.
func NewComponent(m *scaling.Model, at profile.Setting) (c Component, err error) {
	own := slices.DeleteFunc(slices.Clone(at), func(p profile.Parameter) bool { return m.Base.Value(p.Name) == 0 })
	if _, err := m.Complete(scaling.WithRanks(own, 2*int(m.Base.Value(profile.Ranks)))); err != nil {
		return c, err
	}
	c.Model, c.At = m, m.Base.With(own...)
	c.run = nearest(m.Profiles(), c.At)
	return c, nil
}

func (c Component) seconds(layout tuning.Layout) float64 {
	return c.Model.Seconds(scaling.WithRanks(c.At, layout.Ranks), layout.PPN)
}

// line returns the command on a layout. Without ranks per node, it shares the nodes with others.
func (c Component) line(layout tuning.Layout) string {
	launcher := libraries.CommandLineOf(c.run.Command, c.run.Family)
	if launcher == nil || c.run.Program == nil {
		// A script starts its own ranks.
		return fmt.Sprintf("RANKS=%d %s", layout.Ranks, shellescape.QuoteCommand(c.run.Command))
	}
	return shellescape.QuoteCommand(slices.Concat(c.run.Command[:1], launcher.Options(layout, nil), c.run.Program))
}

// Arrange searches. Each group of inTurn is components that cannot overlap.
func Arrange(components []Component, h Hardware, inTurn [][]int) Arrangement {
	const mostOptions = 5
	a := Arrangement{Notes: []string{}}
	byName, programs := map[string]Component{}, []arrange.Component{}
	for _, c := range components {
		byName[c.Model.Name] = c
		programs = append(programs, arrange.Component{Name: c.Model.Name, Seconds: func(ranks int) float64 { return c.seconds(tuning.Packed(ranks, h.CoresPerNode)) }})
		if own := scaling.WithRanks(c.At, c.run.Ranks); !slices.Equal(own, c.run.Setting()) {
			a.Notes = append(a.Notes, fmt.Sprintf("The arguments of %s are those of its run with %s: change them for your size.", c.Model.Name, c.run.Parameters))
		}
		if c.run.Program == nil {
			a.Notes = append(a.Notes, c.Model.Name+" starts its own ranks: have it use RANKS.")
		}
		for _, note := range c.Model.Notes {
			if !slices.Contains(a.Notes, note) {
				a.Notes = append(a.Notes, note)
			}
		}
	}
	if len(components) == 1 {
		a.Options = arrange.Single(components[0].seconds, h.Cores, h.Nodes, h.CoresPerNode, mostOptions)
		a.Seconds, a.Launch = a.Options[0].Seconds, components[0].line(a.Options[0].Layout)
		return a
	}
	a.Plan = new(arrange.Coupled(programs, min(h.Cores, h.Nodes*h.CoresPerNode), inTurn))
	a.Seconds, a.Launch = a.Plan.Seconds, a.Plan.Script(func(p arrange.Plan) string { return byName[p.Component].line(tuning.Layout{Ranks: p.Ranks}) })
	return a
}

// nearest returns the run whose parameters are most like a setting's.
func nearest(profiles []profile.Profile, at profile.Setting) profile.Profile {
	distance := func(p profile.Profile) (octaves float64) {
		for _, parameter := range p.Parameters {
			octaves += math.Abs(math.Log2(parameter.Value / cmp.Or(at.Value(parameter.Name), parameter.Value)))
		}
		return octaves
	}
	return slices.MinFunc(profiles, func(a, b profile.Profile) int { return cmp.Compare(distance(a), distance(b)) })
}

package report

import (
	"context"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/fit/choose"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// A report keeps this many of an import's sizes for each collective and layout.
const mostSizes = 64

// addImport gives an import the levels that explain would advise.
func (g *gatherer) addImport(ctx context.Context, sweep store.Sweep) error {
	g.Partition, g.Library, g.Evidence = sweep.Partition, sweep.Library, SelectedOn
	g.Sweeps = []Sweep{{ID: sweep.ID, Created: sweep.Started}}
	for _, op := range collectives.All() {
		results, err := imports.Results(ctx, g.History, sweep.ID, op)
		if err != nil {
			return err
		}
		sizes := make([][]int, len(results))
		for i := range results {
			sizes[i] = thin(results[i].Curves)
		}
		for i, result := range results {
			l := g.layout(sweep.ID, result)
			l.Curves = append(l.Curves, result.Curves...)
			for k, level := range l.Levels {
				explainer := choose.Explainer{Family: choose.Family(results, result.PPN), Op: op, Safety: level.Safety, Vet: libraries.VetImported(sweep.Library)}
				l.Levels[k].Rules = slices.Concat(level.Rules, explainer.Advice(result.Ranks, sizes[i]))
			}
		}
	}
	return g.addMessages(ctx, sweep.ID)
}

// layout returns the report's layout for a result of one collective, with its
// scope widened to hold that.
func (g *gatherer) layout(id string, result tuning.Result) *Layout {
	i := slices.IndexFunc(g.Layouts, func(l Layout) bool { return l.Layout == result.Layout })
	if i < 0 {
		l := Layout{Result: tuning.Result{Layout: result.Layout, Scope: tuning.Scope{MinBytes: math.MaxInt}}, Tuning: id, Variables: []tuning.Variable{}}
		for _, safety := range collectives.Levels() {
			l.Levels = append(l.Levels, tuning.Level{Safety: safety})
		}
		i, g.Layouts = len(g.Layouts), append(g.Layouts, l)
	}
	scope := &g.Layouts[i].Scope
	scope.Collectives = append(scope.Collectives, result.Scope.Collectives...)
	scope.MinBytes, scope.MaxBytes = min(scope.MinBytes, result.Scope.MinBytes), max(scope.MaxBytes, result.Scope.MaxBytes)
	return &g.Layouts[i]
}

// thin leaves curves mostSizes of their sizes, and returns those.
func thin(curves []tuning.Curve) (sizes []int) {
	for _, curve := range curves {
		for _, p := range curve.Points {
			sizes = append(sizes, p.Bytes)
		}
	}
	slices.Sort(sizes)
	sizes = Spread(slices.Compact(sizes), mostSizes)
	for i := range curves {
		curves[i].Points = slices.DeleteFunc(curves[i].Points, func(p tuning.Point) bool { return !slices.Contains(sizes, p.Bytes) })
	}
	return sizes
}

// Spread returns up to count items, evenly from the first to the last.
func Spread[T any](items []T, count int) []T {
	if len(items) <= count {
		return items
	}
	kept := make([]T, count)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(count-1)]
	}
	return kept
}

func (g *gatherer) addMessages(ctx context.Context, id string) error {
	results, err := imports.Results(ctx, g.History, id, bench.PingPong)
	for _, result := range results {
		thin(result.Curves)
		for _, curve := range result.Curves {
			m := Messages{Layout: result.Layout, Name: curve.Candidate.String()}
			for _, p := range curve.Points {
				m.Points = append(m.Points, model.Point{Bytes: p.Bytes, Micros: p.Micros})
			}
			if fit, err := model.FitPiecewise(m.Points); err == nil { // one size has no model
				m.Hockney = fit
				g.Messages = append(g.Messages, m)
			}
		}
	}
	return err
}

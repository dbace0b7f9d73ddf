package sweep

import (
	"context"
	"slices"

	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/demand"
	"switchpoint/tuner"
)

// assumedCoreMemory stands in until a sweep has seen the nodes.
const assumedCoreMemory = 2 << 30

// Forecast says what a prepared sweep would cover. It may time a launch or two, and stores nothing.
func (j Job) Forecast(ctx context.Context, p *Prepared) (tuner.Forecast, error) {
	r := j.Learn(ctx, p)
	j.Aim(p, r)
	current, err := Served(j.Published, j.Partition(), p.Machine.Library.Describe().ID)
	if err != nil {
		return tuner.Forecast{}, err
	}
	return tuner.Sweep{Plan: against(p.Plan, r), Library: p.Machine.Library, Machine: p.Machine, Current: current.Results}.Forecast(ctx)
}

// Foresee is Forecast without the nodes, from what is published. The index may be empty.
func (j Job) Foresee(ctx context.Context, r demand.Record, index mpi.Index) (tuner.Forecast, error) {
	shape := r.Shape()
	if r.Scheduled {
		shape.Nodes = demand.NodesToSweep(shape, j.Config.Settings)
	}
	layouts, err := shape.Layouts(j.Config.Ranks, j.Config.PPN)
	if err != nil {
		return tuner.Forecast{}, err
	}
	s := tuner.Sweep{Plan: against(j.plan(layouts, assumedCoreMemory*int64(shape.Cores), shape.Nodes), r)}
	if ids := index.Tunings(); len(ids) > 0 && index.Library.ChangedHere() == "" {
		newest, err := publish.Tuning(j.Published, index.Partition, index.Library.ID, ids[len(ids)-1])
		if err == nil {
			s.Current, err = publish.Current(j.Published, index)
		}
		if err != nil {
			return tuner.Forecast{}, err
		} else if newest.Cost.NodeMemory > 0 {
			s.Plan.NodeMemory = newest.Cost.NodeMemory
		}
		if library, err := libraries.Open(index.Library); err == nil {
			s.Plan.Knobs, _ = j.knobs(library, library.Knobs(), newest.Inherited, false)
		}
		// Hosts that share their cores cannot be measured side by side.
		if slices.ContainsFunc(s.Current, func(r tuner.Result) bool { return r.Oversubscribed }) {
			s.Plan.Nodes = 0
		}
	}
	return s.Forecast(ctx)
}

// against gives a plan the demand that its forecast is a share of. Without any, a plan
// counts its own layouts as all that there are, which a few given rank counts are not.
func against(plan tuner.Plan, r demand.Record) tuner.Plan {
	if plan.Demand = r.Layouts; !plan.Flexible {
		plan.Demand = r.Weighed()
	}
	return plan
}

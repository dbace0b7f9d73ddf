package compare

import (
	"cmp"
	"context"
	"time"

	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// Collectives compares on the benchmark. What the scope and the request's layout
// leave open is what the tuning was measured on.
func (j Job) Collectives(ctx context.Context, scope tuning.Scope) (tuning.Comparison, error) {
	began := time.Now()
	measured, err := j.Measured()
	if err != nil {
		return tuning.Comparison{}, err
	}
	if scope.Collectives == nil {
		scope.Collectives = measured.Scope.Collectives
	}
	if scope.MaxBytes == 0 {
		scope.MinBytes, scope.MaxBytes = measured.Scope.MinBytes, measured.Scope.MaxBytes
	}
	j.Name, j.Request.Layout = cmp.Or(j.Name, "collectives"), measured.Layout
	j.Request.GPUs = "" // the benchmark's buffers are the host's
	c, sides, err := j.begin()
	if err != nil {
		return c, err
	}
	j.Config.Mpirun, j.Config.Ranks, j.Config.PPN = j.Request.Launcher, config.Counts{c.Ranks}, config.Counts{c.PPN}
	j.Config.PerCall = false // the sides bring their own settings
	err = j.Visit(ctx, func(p sweep.Prepared) error {
		baseline, tuned := *p.Machine, *p.Machine
		baseline.Env, tuned.Env = sides[0].env, sides[1].env
		p.Plan.Scope, p.Plan.Budget = scope, j.Budget-(time.Since(began)-p.Machine.Lost).Round(time.Second)
		comparison := tuner.Comparison{Plan: p.Plan, Baseline: &baseline, Tuned: &tuned, Precision: j.Precision, Progress: func(r tuner.Request, _ time.Duration) {
			j.Progress(sweep.Step{Layout: r.Layout, Phase: r.Phase, Spent: time.Since(began), Budget: j.Budget})
		}}
		c.Finding, c.Oversubscribed, err = comparison.Run(ctx)
		return err
	})
	c.Seconds = time.Since(began).Seconds()
	return c, err
}

// Measured returns the scope of the tuned side's tuning, on the layout that the
// request has or else on the tuning's largest.
func (j Job) Measured() (tuning.Result, error) {
	request, index, err := j.requestFor(1)
	if err != nil {
		return tuning.Result{}, err
	}
	selected, err := request.Select(index)
	if err != nil {
		return tuning.Result{}, err
	}
	t, err := publish.Tuning(request.Published, index.Partition, index.Library.ID, selected.Tuning)
	if err != nil {
		return tuning.Result{}, err
	}
	asked, err := j.Request.LayoutFor(index)
	scope := t.Result(selected.Layout()).Scope
	if scope.Collectives == nil {
		scope = t.Results[0].Scope // the entry was merged with an earlier tuning's
	}
	return tuning.Result{Layout: tuning.Packed(cmp.Or(asked.Ranks, selected.MaxRanks), cmp.Or(asked.PPN, selected.PPN)), Scope: scope}, err
}

package sweep

import (
	"context"
	"time"

	"switchpoint/internal/site/demand"
)

// Learner returns that of the job's partition.
func (j Job) Learner() demand.Learner {
	return demand.Learner{Config: j.Config, Published: j.Published, Env: j.Env}
}

// Learn finds out what the partition runs, for a sweep to serve. No budget pays for that.
func (j Job) Learn(ctx context.Context, p *Prepared) demand.Record {
	began := time.Now()
	defer func() { p.Machine.Lost += time.Since(began) }()
	return j.Learner().Learn(ctx, p.Machine.shape())
}

// Keep stores what was learned for those who only look. A failure is one of the record's faults.
func (j Job) Keep(ctx context.Context, r demand.Record) demand.Record {
	if ctx.Err() != nil {
		return r // it may be only half learned
	}
	if err := j.Learner().Keep(r); err != nil {
		r.Faults = append(r.Faults, "The sweep "+err.Error()+".")
	}
	return r
}

// Aim has a flexible plan serve some demand, and notes what stands in the way.
func (j Job) Aim(p *Prepared, r demand.Record) {
	if p.Plan.Flexible {
		p.Plan.Demand = r.Layouts
	}
	j.note(&p.Notes, r.Notes(j.Config.Settings, len(p.Machine.Hosts))...)
}

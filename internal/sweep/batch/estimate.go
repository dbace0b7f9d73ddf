package batch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/retry"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// A job gets more time than its budget: for its set-up, for a retest or a correctness
// program that runs to its end, and for the failed start-ups that no budget pays for.
const startTime, overrun = time.Minute, 1 + tuning.OverrunShare

func faultTime(s config.Settings) time.Duration {
	return tuning.FreeStarts * time.Duration(s.LaunchTimeout)
}

func limitFor(s config.Settings, budget time.Duration) time.Duration {
	return (startTime + faultTime(s) + time.Duration(overrun*float64(budget)) + time.Minute - 1).Truncate(time.Minute)
}

// budgetWithin returns the budget that fits a limit. In a very short job the time
// for faults gives way, since it would leave none to measure in.
func budgetWithin(s config.Settings, limit time.Duration) time.Duration {
	const leastToMeasure = 2 * time.Minute
	left := limit - startTime
	left = max(left-faultTime(s), min(left, leastToMeasure))
	return time.Duration(float64(left) / overrun).Truncate(time.Second)
}

// An Estimate is what sweeping a partition through the scheduler would take.
type Estimate struct {
	Partition string          `json:"partition"`
	Libraries []string        `json:"libraries"`
	Nodes     int             `json:"nodes"`
	Cores     int             `json:"cores"`
	Layouts   []tuning.Layout `json:"layouts"`
	// BudgetSeconds and the Submitter's Args are those of each library's job.
	BudgetSeconds float64  `json:"budget_seconds"`
	Submitter     string   `json:"-"`
	Args          []string `json:"sbatch_args"`
	// NodeHours is what all budgets come to, and ReservedNodeHours all time limits.
	NodeHours         float64  `json:"node_hours"`
	ReservedNodeHours float64  `json:"reserved_node_hours"`
	Notes             []string `json:"notes"`
	// Demand is what the partition runs.
	Demand demand.Record `json:"demand"`
	// Forecasts say what each library's budget would buy.
	Forecasts []tuner.Forecast `json:"forecasts"`

	partition cluster.Shape
	request   cluster.Request
	budget    time.Duration
}

// Estimate sizes the jobs for some libraries. It submits nothing.
func (d Dispatcher) Estimate(ctx context.Context, libraries []string) (Estimate, error) {
	e, err := d.estimate(ctx, d.Config.Settings, libraries)
	if err != nil {
		return e, err
	}
	e.Demand = d.Learner().LearnScheduled(ctx, e.partition)
	e.Notes = append(e.Notes, e.Demand.Notes(d.Config.Settings, 0)...)
	d.Config.Budget = config.Duration(e.budget)
	for _, library := range libraries {
		index, _ := publish.IndexNamed(d.Published, d.Partition(), library) // without one, nothing is served yet
		forecast, err := d.Foresee(ctx, e.Demand, index)
		if err != nil {
			return e, err
		}
		e.Forecasts = append(e.Forecasts, forecast)
	}
	return e, nil
}

func (d Dispatcher) estimate(ctx context.Context, s config.Settings, libraries []string) (e Estimate, err error) {
	if slices.Contains(s.Ranks, 1) {
		return e, sweep.ErrOneRank
	}
	partition, err := d.partition(ctx)
	if err != nil {
		return e, err
	}
	shape := partition.Shape
	if shape.Nodes = demand.NodesToSweep(shape, s); shape.Nodes > partition.Nodes {
		return e, usage.Mark(fmt.Errorf("those ranks need %d nodes, and a job on %q can get %d: lower --ranks or raise --ppn", shape.Nodes, d.Partition(), partition.Nodes))
	}
	e = Estimate{Partition: d.Partition(), Libraries: libraries, Cores: shape.Cores, Notes: []string{}, budget: time.Duration(s.Budget)}
	if free := partition.Nodes - partition.Held; shape.Nodes > free {
		const remedy = "follow the sweep from a login node, or from a job on another partition"
		if free == 0 || len(s.Ranks) > 0 {
			return e, fmt.Errorf("the sweep needs %d whole node(s) of %q, and would wait for ever for one that this very job is on: %s", shape.Nodes, d.Partition(), remedy)
		}
		shape.Nodes = free
		e.Notes = append(e.Notes, fmt.Sprintf("The sweep goes without the %d node(s) that this job is on. To have them too, %s.", partition.Held, remedy))
	}
	if caveat := partition.Terms.Caveat; caveat != "" {
		e.Notes = append(e.Notes, caveat)
	}
	e.partition, e.Nodes = partition.Shape, shape.Nodes
	if e.Layouts, err = shape.Layouts(s.Ranks, s.PPN); err != nil {
		return e, usage.Mark(err)
	}
	limit := limitFor(s, e.budget)
	// The partition's libraries share the cap, whichever of them are swept now.
	shares := float64(shape.Nodes * len(d.Config.LibraryNames()))
	if capped := time.Duration(float64(s.MaxNodeHours) / shares * float64(time.Hour)).Round(time.Second).Truncate(time.Minute); s.MaxNodeHours > 0 && capped < limit {
		if capped <= startTime {
			return e, usage.Mark(fmt.Errorf("max_node_hours = %g leaves no time to measure on %d nodes: raise it to %.2f, or take fewer nodes",
				s.MaxNodeHours, shape.Nodes, limit.Hours()*shares+0.005))
		}
		if limit = capped; budgetWithin(s, limit) < e.budget {
			e.budget = budgetWithin(s, limit)
			e.Notes = append(e.Notes, fmt.Sprintf("max_node_hours shortens the budget to %s.", e.budget))
		}
	}
	if partition.MaxTime > 0 && partition.MaxTime < limit {
		limit = partition.MaxTime
		e.Notes = append(e.Notes, fmt.Sprintf("The partition ends jobs after %s, so the sweep may have to be resumed.", limit))
	}
	e.request = request(s, d.Config.Partition, partition.Terms, "ID", shape, limit)
	nodes := float64(shape.Nodes * len(libraries))
	command := d.Scheduler().BatchCommand(e.request)
	e.BudgetSeconds, e.Submitter, e.Args = e.budget.Seconds(), command[0], command[1:]
	e.NodeHours, e.ReservedNodeHours = nodes*min(e.budget, limit).Hours(), nodes*limit.Hours()
	return e, nil
}

func (d Dispatcher) partition(ctx context.Context) (partition cluster.Partition, err error) {
	err = d.Insist(ctx, func() error {
		partition, err = d.Scheduler().Partition(ctx, string(d.Config.Partition))
		return retry.ToolFailure(err)
	})
	return partition, err
}

func jobName(sweep string) string { return cluster.OwnPrefix + sweep }

// Whole asks for a layout's nodes, to compare on them for a budget.
func (d Dispatcher) Whole(ctx context.Context, layout tuning.Layout, budget time.Duration) (cluster.Request, error) {
	c, shape := d.Config, cluster.Shape{Nodes: layout.Nodes(), Cores: layout.PPN}
	partition, err := d.partition(ctx)
	return request(c.Settings, c.Partition, partition.Terms, "compare", shape, limitFor(c.Settings, budget)), err
}

func request(s config.Settings, partition config.Name, terms cluster.Terms, name string, shape cluster.Shape, limit time.Duration) cluster.Request {
	return cluster.Request{
		Name: jobName(name), Partition: string(partition), Shape: shape, Terms: terms, Limit: limit,
		Account: s.Account, QOS: s.QOS, Reservation: s.Reservation, More: slices.Concat(s.SbatchArgs, s.SubmitArgs),
	}
}

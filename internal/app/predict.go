package app

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/sirupsen/logrus"

	"switchpoint/internal/app/scaling"
	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/tuning/profile"
)

// A Question is a what-if about a program, or about a trace of one.
type Question struct {
	Command []string
	Trace   *simgrid.Trace
	Ranks   []int
	Policy  place.Policy
	// Model, if any, is checked at a setting. PPN is then that of its runs.
	Model *scaling.Model
	At    profile.Setting
	PPN   int

	Topology   string
	Placer     place.Placer
	Simulation simgrid.Simulation
	// Record is a file for the trace.
	Record string
	Log    logrus.FieldLogger
}

// A Forecast is the answer. All its times are simulated.
type Forecast struct {
	Basis     string       `json:"basis"`
	Topology  string       `json:"topology"`
	Placement place.Policy `json:"placement"`
	Costs     p2p.Costs    `json:"costs"`
	Runs      []Simulated  `json:"runs"`
	// A wall is the last rank count that is well ahead of all fewer, and 0 if
	// that is the largest simulated. The model's is among the same counts.
	Wall      int  `json:"wall_ranks"`
	ModelWall *int `json:"model_wall_ranks,omitempty"`
}

// Simulated is one rank count. Speed-ups are over the fewest.
type Simulated struct {
	Ranks        int     `json:"ranks"`
	Nodes        int     `json:"nodes"`
	Seconds      float64 `json:"seconds"`
	SpeedUp      float64 `json:"speed_up"`
	ModelSeconds float64 `json:"model_seconds,omitempty"`
}

// Complete takes the rank counts from the trace or the model, where none are given.
func (q *Question) Complete() (err error) {
	if q.Trace != nil {
		if slices.ContainsFunc(q.Ranks, func(ranks int) bool { return ranks != q.Trace.Ranks }) {
			return fmt.Errorf("the trace has %d ranks, and replays on no others: leave out --ranks", q.Trace.Ranks)
		}
		q.Ranks = []int{q.Trace.Ranks}
	}
	if q.Model != nil {
		if q.At, err = q.Model.Complete(q.At); err != nil {
			return err
		}
		wall := q.Model.Wall(q.At, 0)
		if wall == nil {
			return fmt.Errorf("the runs of %s all have one rank count, so its model has no wall: add some with 'switchpoint app model'", q.Model.Name)
		}
		const mostByDefault = 1024
		for i, given := 0, len(q.Ranks) > 0; !given && i < len(wall.Steps) && wall.Steps[i].Ranks <= mostByDefault; i++ {
			q.Ranks = append(q.Ranks, wall.Steps[i].Ranks)
		}
		q.PPN = q.Model.Predict(q.Model.Base, 0).PPN
	}
	if q.Ranks = slices.Sorted(slices.Values(q.Ranks)); len(q.Ranks) == 0 || slices.Max(q.Ranks) > simgrid.MostRanks {
		return fmt.Errorf("give --ranks, up to the limit of %d: see 'switchpoint app model' for more", simgrid.MostRanks)
	}
	return nil
}

// Answer simulates each rank count. With an error, it returns those that came before.
func (q Question) Answer(ctx context.Context) (f Forecast, err error) {
	f = Forecast{Basis: "simulated", Topology: q.Topology, Placement: q.Policy, Costs: q.Placer.Costs}
	if _, err := q.Placer.Block(slices.Max(q.Ranks)); err != nil {
		return f, err
	}
	var simulated, modelled []float64
	for _, ranks := range q.Ranks {
		q.Log.Infof("simulating %d ranks", ranks)
		var run Simulated
		if run, err = q.simulate(ctx, ranks); err != nil {
			break
		}
		if simulated, run.SpeedUp = append(simulated, run.Seconds), 1; run.Seconds > 0 {
			run.SpeedUp = simulated[0] / run.Seconds
		}
		if q.Model != nil {
			run.ModelSeconds = q.Model.Seconds(scaling.WithRanks(q.At, ranks), (ranks+run.Nodes-1)/run.Nodes)
			modelled = append(modelled, run.ModelSeconds)
		}
		f.Runs = append(f.Runs, run)
	}
	if f.Wall = q.wall(simulated); q.Model != nil {
		f.ModelWall = new(q.wall(modelled))
	}
	return f, err
}

func (q Question) wall(seconds []float64) int {
	if last := scaling.LastWorthwhile(seconds); last < len(seconds)-1 {
		return q.Ranks[last]
	}
	return 0
}

func (q Question) simulate(ctx context.Context, ranks int) (run Simulated, err error) {
	s, trace, command := q.Simulation, q.Trace, slices.Clone(q.Command)
	for i, word := range command {
		command[i] = strings.ReplaceAll(word, "{"+profile.Ranks+"}", strconv.Itoa(ranks))
	}
	traffic := place.Traffic{Ranks: ranks}
	if trace == nil && (q.Record != "" || q.Policy == place.Mapped) {
		// A run of its own, since tracing takes time that would count as computation.
		s.Slots, _ = q.Placer.Block(ranks) // the largest count fits
		if trace, err = s.Record(ctx, command); err != nil {
			return run, err
		}
	}
	if trace != nil {
		if traffic.Flows = trace.Flows; q.Record != "" {
			err = renameio.WriteFile(q.Record, []byte(trace.Text), 0o644)
		}
	}
	if err == nil {
		s.Slots, err = q.Placer.Place(q.Policy, traffic)
	}
	if err != nil {
		return run, err
	}
	if q.Trace != nil {
		run.Seconds, err = s.Replay(ctx, *q.Trace)
	} else {
		run.Seconds, err = s.Run(ctx, command)
	}
	run.Ranks, run.Nodes = ranks, len(cluster.ByHost(s.Slots))
	return run, err
}

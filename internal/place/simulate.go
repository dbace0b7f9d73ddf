package place

import (
	"context"
	"fmt"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/place/simgrid"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

// Simulate has SimGrid time a phase in its rounds, and in the two other ways.
func (o *Order) Simulate(ctx context.Context, s simgrid.Simulation, t Traffic) error {
	var rounds, rankOrder, allAtOnce simgrid.Script
	phases := slices.Clone(o.Rounds)
	if len(phases) == 0 {
		phases = []Round{{Compute: o.compute}}
	}
	phases[0].Messages = slices.Concat(o.Local, phases[0].Messages)
	for i, round := range phases {
		if i > 0 {
			rounds.Barrier(t.Ranks)
		}
		rounds.Exchange(0, t.Ranks, round.Messages, round.Compute)
	}
	rankOrder.InTurn(t.Ranks, inRankOrder(t.Flows), o.compute)
	allAtOnce.Exchange(0, t.Ranks, inRankOrder(t.Flows), o.compute)
	var micros [3]float64
	for i, script := range []simgrid.Script{rounds, rankOrder, allAtOnce} {
		seconds, err := s.Replay(ctx, script.Trace(t.Ranks))
		if micros[i] = 1e6 * seconds; err != nil {
			return err
		}
	}
	o.Simulated = new(newTimes(micros[0], micros[1], micros[2]))
	return nil
}

// JobTimes are those of all jobs' traffic. On first-fit's nodes the ranks are in
// order, as a scheduler leaves them, or mapped as well as on the jobs' own.
type JobTimes struct {
	Seconds        float64 `json:"seconds"`
	FirstFit       float64 `json:"first_fit_seconds"`
	FirstFitMapped float64 `json:"first_fit_mapped_seconds"`
}

// Simulate has SimGrid time the jobs on their parts, and on first-fit's.
func (d *Division) Simulate(ctx context.Context, s simgrid.Simulation, jobs []Job) error {
	inOrder := slices.Clone(d.FirstFit)
	for i, part := range inOrder {
		// A part holds its job.
		own, _ := s.Machine.Only(topology.Named(s.Machine.Names(part.Nodes)))
		inOrder[i].Placement, _ = Placer{Machine: own}.Block(part.Ranks)
	}
	var seconds [3]float64
	for i, parts := range [][]Part{d.Jobs, inOrder, d.FirstFit} {
		var err error
		if seconds[i], err = simulateJobs(ctx, s, jobs, parts); err != nil {
			return err
		}
	}
	d.Simulated = &JobTimes{seconds[0], seconds[1], seconds[2]}
	return nil
}

// simulateJobs returns the seconds until the last of some jobs, which start together,
// has sent its traffic. One without flows sends a megabyte from each node to each other.
func simulateJobs(ctx context.Context, s simgrid.Simulation, jobs []Job, parts []Part) (float64, error) {
	var script simgrid.Script
	s.Slots = nil
	for i, job := range jobs {
		flows := job.Flows
		if flows == nil {
			if len(parts[i].Nodes)*len(parts[i].Nodes) > mostMessages {
				return 0, usage.Mark(fmt.Errorf("job %s is too large to simulate all to all: give its traffic", job.Name))
			}
			flows = allToAll(parts[i].Placement)
		}
		script.Exchange(len(s.Slots), job.Ranks, flows, 0)
		s.Slots = append(s.Slots, parts[i].Placement...)
	}
	return s.Replay(ctx, script.Trace(len(s.Slots)))
}

func allToAll(slots []cluster.Slot) (flows []profile.Flow) {
	leaders := slices.DeleteFunc(slices.Clone(slots), func(s cluster.Slot) bool { return s.Core > 0 })
	for _, from := range leaders {
		for _, to := range leaders {
			if from != to {
				flows = append(flows, profile.Flow{Src: from.Rank, Dst: to.Rank, Bytes: 1 << 20, Messages: 1})
			}
		}
	}
	return flows
}

package tuner

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"switchpoint/bench"
)

const (
	// A layout is disturbed if its largest calls take this many times as long beside others,
	// in each of some rounds. One round's noise must not cost a sweep its lanes.
	disturbance, disturbanceRounds = 1.1, 3
	// recheckedLoad is how many times as many nodes as were checked may be busy without another check.
	recheckedLoad = 2
)

// together does some work on each of some layouts at once, on nodes of its own. Each
// lane has its own clock and randomness, so the order of their launches changes nothing.
func (r *runner) together(ctx context.Context, layouts []Layout, work func(ctx context.Context, i int, lane *runner) error) error {
	if len(layouts) == 1 {
		return work(ctx, 0, r)
	}
	group, ctx := errgroup.WithContext(ctx)
	lanes, node := make([]runner, len(layouts)), 0
	for i, layout := range layouts {
		lanes[i] = *r
		lanes[i].random, lanes[i].firstNode = rand.New(rand.NewPCG(r.random.Uint64(), 0)), node
		node += layout.Nodes()
		group.Go(func() error { return work(ctx, i, &lanes[i]) })
	}
	err := group.Wait()
	for _, lane := range lanes {
		r.spent, r.nearLimit = max(r.spent, lane.spent), max(r.nearLimit, lane.nearLimit)
		r.failedStarts, r.passingStarts = max(r.failedStarts, lane.failedStarts), max(r.passingStarts, lane.passingStarts)
	}
	return err
}

// inWaves deals items out, in their order, to the first wave that has nodes left. Without any nodes, each is alone.
func inWaves[T any](items []T, layoutOf func(T) Layout, nodes int) (waves [][]T) {
	var used []int
	for _, item := range items {
		needed := layoutOf(item).Nodes()
		i := slices.IndexFunc(used, func(n int) bool { return n+needed <= nodes })
		if i < 0 {
			i, waves, used = len(waves), append(waves, nil), append(used, 0)
		}
		waves[i], used[i] = append(waves[i], item), used[i]+needed
	}
	return waves
}

func layoutsOf(targets []target) (layouts []Layout) {
	for _, t := range targets {
		layouts = append(layouts, t.layout)
	}
	return layouts
}

// slowdownTogether returns how many times as long the widest of some layouts takes beside the
// others as alone. It is the likeliest to share a switch. Launches that fail only there make it infinite.
func slowdownTogether(ctx context.Context, r *runner, targets []target) (float64, error) {
	// The first lane has the nodes that a lone launch has.
	targets = slices.Clone(targets)
	slices.SortStableFunc(targets, func(a, b target) int { return b.layout.Nodes() - a.layout.Nodes() })
	largest := func(t target) []bench.Trial {
		return slices.DeleteFunc(t.timings(t.ops(), coarseSizes(t.scope)), func(trial bench.Trial) bool {
			return 4*trial.Bytes <= t.scope.MaxBytesOf(trial.Op) && trial.Op.HasSize()
		})
	}
	busy := targets[0].costs.launch(largest(targets[0])) - targets[0].costs.overhead
	least := math.Inf(1)
	for range disturbanceRounds {
		var times [2]float64
		for side, count := range []int{1, len(targets)} {
			launches := make([]bench.Launch, count)
			if err := r.together(ctx, layoutsOf(targets[:count]), func(ctx context.Context, i int, lane *runner) (err error) {
				t, trials := targets[i], largest(targets[i])
				// The smaller ones keep at it for as long as the widest does.
				repeats := min(busy/max(t.costs.launch(trials)-t.costs.overhead, time.Millisecond), 100)
				t.runner, trials = lane, slices.Repeat(trials, max(int(repeats), 1))
				launches[i], err = t.attempt(ctx, Request{Phase: Disturbance, Trials: trials}, t.spent+t.costs.overhead+4*busy)
				return err
			}); err != nil {
				return 0, err
			}
			if times[side] = geometricMean(launches[0].Samples); slices.ContainsFunc(launches, func(l bench.Launch) bool { return l.Failure != "" }) {
				times[side] = math.Inf(1)
			}
		}
		if math.IsInf(times[0], 1) { // a failure of the lone launch says nothing against the others
			times = [2]float64{1, 1}
		}
		if least = min(least, times[1]/times[0]); least <= disturbance {
			break
		}
	}
	return least, nil
}

func geometricMean(samples []bench.Sample) float64 {
	sum := 0.0
	for _, s := range samples {
		sum += math.Log(max(s.Value, clockTick))
	}
	return math.Exp(sum / float64(max(len(samples), 1)))
}

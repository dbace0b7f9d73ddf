package tuner

import (
	"maps"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

const (
	// A sample of cells may take sampleShare of what a whole launch takes.
	sampleShare = 0.25
	// The workloads may add workloadShare to a launch, on up to workloadSizes sizes.
	workloadShare, workloadSizes = 0.2, 4
	// Below sparseBytes a sample has every other size.
	sparseBytes = 2 << 10
)

// sampleTrials returns a cheap sample of the cells at some sizes. A knob is set when a launch starts,
// so it is many launches that tell, not long ones. Each size has a transpose, which feels a protocol
// most, and then as many of the collectives and the other workloads as its share of the time allows.
func (t target) sampleTrials(sizes []int) (trials []bench.Trial) {
	if t.plan.isForOneProgram() {
		return slices.DeleteFunc(t.deployedTimings(t.ops(), sizes), func(trial bench.Trial) bool { return !t.plan.focuses(trial.Op, trial.Bytes) })
	}
	var kept []int
	for i, bytes := range sizes {
		if bytes >= sparseBytes || i%2 == 0 {
			kept = append(kept, bytes)
		}
	}
	whole := portion(t.unit(), sampleShare)
	left, workloads := whole, t.workloads()
	others := slices.Concat(workloads[min(1, len(workloads)):], t.tradeOps())
	turn := 0
	for i, bytes := range kept {
		own := t.timings(workloads[:min(1, len(workloads))], []int{bytes})
		for range others {
			next := t.timings(others[turn%len(others):][:1], []int{bytes})
			if len(own) > 0 && t.costs.trials(own)+t.costs.trials(next) > left/time.Duration(len(kept)-i) {
				break
			}
			if turn++; len(next) > 0 && !slices.Contains(trials, next[0]) {
				own = append(own, next...)
			}
		}
		if i > 0 && t.costs.trials(own) > whole {
			break
		}
		trials, left = append(trials, own...), left-t.costs.trials(own)
	}
	return trials
}

// screeningSizes are those that knobs are selected on. They lie just under the powers of two, at
// which max_eager may cut a limit off. A program's lie just inside each of its ranges.
func (t target) screeningSizes() (sizes []int) {
	if !t.plan.isForOneProgram() {
		for _, bytes := range fineSizes(t.scope) {
			sizes = append(sizes, max(wholeWords(bytes*15/16), t.scope.MinBytes))
		}
		return slices.Compact(sizes)
	}
	for _, f := range t.plan.Focus {
		for bytes := max(f.FromBytes, bench.WordBytes); bytes < f.ToBytes; bytes *= 2 {
			sizes = append(sizes, min(wholeWords(bytes*5/4), t.scope.MaxBytes))
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// workloads returns those that a setting for all programs must not slow.
func (t target) workloads() []collectives.Op {
	return slices.DeleteFunc(bench.Workloads(), func(op collectives.Op) bool {
		return t.plan.isForOneProgram() || t.hasFailed(op, collectives.Candidate{})
	})
}

// workloadTimings returns trials of every workload on a few held-out sizes. Among
// them is the largest that each eager limit moves, where it is likeliest to lose.
func (t target) workloadTimings(settings Settings) []bench.Trial {
	all := heldOutSizes(t.scope)
	for len(all) > 1 && t.costs.trials(t.timings(t.workloads(), all[len(all)-1:])) > portion(t.unit(), workloadShare) {
		all = all[:len(all)-1]
	}
	var sizes []int
	for i := range workloadSizes {
		sizes = append(sizes, all[len(all)-1-i*len(all)/workloadSizes])
	}
	for _, limit := range settings.Limits() {
		moved := slices.DeleteFunc(slices.Clone(all), func(bytes int) bool { return !limit.Moves(bytes) })
		sizes = append(sizes, moved[max(len(moved)-1, 0):]...)
	}
	slices.Sort(sizes)
	return t.timings(t.workloads(), slices.Compact(sizes))
}

func cellsOf(trials []bench.Trial) (cells []cell) {
	for _, trial := range trials {
		cells = append(cells, cellOf(trial))
	}
	return cells
}

// bySize groups some cells, the smallest first.
func bySize(cells []cell) (groups [][]cell) {
	sizes := map[int][]cell{}
	for _, c := range cells {
		sizes[c.bytes] = append(sizes[c.bytes], c)
	}
	for _, bytes := range slices.Sorted(maps.Keys(sizes)) {
		groups = append(groups, sizes[bytes])
	}
	return groups
}

// movedBy picks the cells that a setting may run differently. For an eager
// limit those are the ones with a message that it moves to the other protocol.
func (t target) movedBy(s Setting) filter {
	return func(c cell) bool {
		d := describe(c.op)
		return isCollective(c) && s.Touches(d.Op) && (!s.IsLimit() || s.Limit.MovesAny(d.Messages(c.bytes, t.layout.Ranks)))
	}
}

// hasHeldOut reports whether a filter picks any cell that is verified.
func (t target) hasHeldOut(keep filter) bool {
	return slices.ContainsFunc(cellsOf(t.timings(t.tradeOps(), heldOutSizes(t.scope))), keep)
}

package tuner

import (
	"context"
	"maps"
	"slices"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// reachable returns the candidates that would really run.
// It asks the library itself, because which component runs depends on the layout.
func reachable(ctx context.Context, t target) (offers, error) {
	request := Request{Phase: Reach}
	for i, op := range t.ops() {
		if !hasAlgorithms(op) {
			continue
		}
		// Each has an odd size of its own, which the library's inner calls lack.
		bytes := t.callSize(op, (131+2*i)*bench.WordBytes)
		request.Choices.Rules = append(request.Choices.Rules, collectives.Rule{Op: op, FromBytes: bytes, ToBytes: bytes})
		request.Trials = append(request.Trials, bench.Trial{Task: bench.Try, Op: op, Bytes: bytes})
	}
	if len(request.Trials) == 0 {
		return nil, nil
	}
	launch, err := t.launch(ctx, request, t.plan.Budget)
	if err != nil {
		return nil, err
	}
	if len(launch.faults) > 0 {
		t.note("No algorithms were tuned: under a rules file, %s. Check that every host can read Switchpoint's home.", launch.faults[0])
		return nil, nil
	}
	hidden := map[string][]collectives.Op{}
	reached := offers{}
	for _, sample := range launch.Samples {
		obstacle, candidates := t.library.Obstacle(sample.Op, sample.Value == 1, launch.Messages)
		if obstacle == "" {
			candidates = t.library.Offers(sample.Op, t.layout)
		} else {
			hidden[obstacle] = append(hidden[obstacle], sample.Op)
		}
		if len(candidates) > 0 {
			reached[sample.Op] = candidates
		}
	}
	for _, obstacle := range slices.Sorted(maps.Keys(hidden)) {
		if ops := hidden[obstacle]; len(reached[ops[0]]) > 0 {
			t.note("For %v, %s.", ops, obstacle)
		} else {
			t.note("No rules for %v: %s.", ops, obstacle)
		}
	}
	return reached, nil
}

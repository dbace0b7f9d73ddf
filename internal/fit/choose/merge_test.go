package choose

import (
	"slices"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

func underLimit(ranks, limit int, rules ...collectives.Rule) tuning.Result {
	level := tuning.Level{Safety: collectives.Strict, Choices: tuning.Choices{Rules: rules}}
	if limit > 0 {
		level.Protocols = []protocols.Setting{{Transport: protocols.Network, EagerLimit: limit, DefaultLimit: 4096}}
	}
	return tuning.Result{Layout: tuning.Layout{Ranks: ranks, PPN: 1}, Levels: []tuning.Level{level}}
}

func TestALimitIsMergedOnlyIfItHeldOnAll(t *testing.T) {
	if got := commonSettings([]tuning.Result{underLimit(2, 9000), underLimit(4, 0)}, collectives.Strict); got != nil {
		t.Error(got)
	}
}

func TestMergedRulesKeepOnlySizesMeasuredUnderTheMergedLimit(t *testing.T) {
	rule := func(op collectives.Op, from, to int) collectives.Rule {
		return collectives.Rule{Op: op, FromBytes: from, ToBytes: to, Candidate: collectives.Candidate{Algorithm: "a"}}
	}
	whole := []collectives.Rule{rule(collectives.Allgather, 8, 1<<20), rule(collectives.Bcast, 8, 1<<20)}
	for limit, want := range map[int]collectives.Rules{
		16 << 10: whole,
		// On 8 ranks, messages of 16 to 64 KiB are bundles of up to 4 blocks, or eighths of a broadcast.
		64 << 10: {
			rule(collectives.Allgather, 8, 4<<10-1), rule(collectives.Allgather, 64<<10, 1<<20),
			rule(collectives.Bcast, 8, 16<<10-1), rule(collectives.Bcast, 512<<10, 1<<20),
		},
	} {
		got := Harmonised([]tuning.Result{underLimit(4, 16<<10), underLimit(8, limit, whole...)})[1].Level(collectives.Strict)
		if !slices.Equal(got.Rules, want) || got.Protocols[0].EagerLimit != 16<<10 {
			t.Errorf("measured under %d: %v", limit, got.Choices)
		}
	}
}

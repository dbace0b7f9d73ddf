package collectives

import (
	"math"
	"testing"
)

// link has no latency, and takes one unit of time for 1024 bytes.
type link struct{ latency, gamma float64 }

func (l link) Send(bytes float64) float64   { return l.latency + bytes/1024 }
func (l link) Gap(bytes float64) float64    { return bytes / 1024 }
func (l link) Reduce(bytes float64) float64 { return l.gamma * bytes / 1024 }

// The counts are of whole transfers on the slowest way, worked out on paper.
func TestTransfers(t *testing.T) {
	for _, test := range []struct {
		op        Op
		candidate string
		ranks     int
		want      float64
	}{
		{Bcast, "basic_linear", 8, 7}, {Bcast, "pipeline", 8, 7}, {Bcast, "pipeline segment=16", 8, 1 + 6.0/64},
		{Bcast, "binomial", 4, 3}, {Bcast, "binomial", 8, 6}, {Bcast, "knomial", 4, 3}, {Bcast, "knomial", 16, 9},
		{Bcast, "binary_tree", 7, 4}, {Bcast, "chain fanout=2", 7, 4}, {Bcast, "scatter_allgather_ring", 8, 1.75},
		{Allreduce, "basic_linear", 4, 6}, {Allreduce, "recursive_doubling", 8, 3}, {Allreduce, "recursive_doubling", 5, 4},
		{Allreduce, "ring", 4, 1.5}, {Allreduce, "rabenseifner", 8, 1.75},
		{Allgather, "bruck", 5, 4}, {Allgather, "neighbor", 6, 5}, {Allgather, "linear", 4, 15},
		{Alltoall, "pairwise", 4, 3}, {Alltoall, "modified_bruck", 4, 4},
		{Reduce, "binomial", 8, 3}, {Reduce, "in-order_binary", 3, 3}, {ReduceScatter, "recursive_halving", 4, 3}, {Gather, "binomial", 8, 7},
	} {
		if got, _ := Cost(link{}, test.op, ParseCandidate(test.candidate), test.ranks, 1024); math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%s %s on %d ranks: %v transfers, want %v", test.op, test.candidate, test.ranks, got, test.want)
		}
	}
}

func TestEveryFormulaGrowsWithSizeAndPaysForReducing(t *testing.T) {
	for op, byName := range formulas {
		for name := range byName {
			for ranks := 2; ranks <= 33; ranks++ {
				cost := func(gamma float64, bytes int) float64 {
					micros, _ := Cost(link{1, gamma}, op, Candidate{name, 512, 2}, ranks, bytes)
					return micros
				}
				if small := cost(0, 64); !(small >= 1) || (cost(0, 1<<20) > small) == (op == Barrier) || (cost(1, 64) > small) != op.Reduces() {
					t.Errorf("%s %s on %d ranks: %v, %v when large, %v with reducing", op, name, ranks, small, cost(0, 1<<20), cost(1, 64))
				}
			}
		}
	}
}

func TestParseCandidate(t *testing.T) {
	for _, want := range []Candidate{{}, {"ring", 0, 0}, {"chain", 8192, 4}, {"my own (v2)", 0, 2}} {
		if got := ParseCandidate(want.String()); got != want {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
}

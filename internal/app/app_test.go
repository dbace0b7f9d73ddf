package app

import (
	"fmt"
	"math"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// spending returns a profile of four ranks that run for 10 s.
func spending() profile.Profile {
	return profile.Profile{Family: "openmpi", Run: profile.Run{Layout: tuning.Layout{Ranks: 4, PPN: 1}, Seconds: 10, Calls: map[string]*profile.Call{}}}
}

// spend adds 100 calls that take each rank some seconds.
func spend(p profile.Profile, function string, ranks int, bytes int64, seconds float64) *profile.Call {
	p.Calls[function] = &profile.Call{}
	p.Calls[function].AddSize(ranks, bytes, profile.Amount{Count: 100, Bytes: 100 * bytes, Seconds: 4 * seconds})
	return p.Calls[function]
}

func TestTheFocusHasEachKindOfCallAsTheProgramMakesIt(t *testing.T) {
	p := spending()
	p.Traffic = []profile.Flow{{Src: 0, Dst: 1, Bytes: 1, Messages: 1}}
	spend(p, "MPI_Alltoall", 2, 1024, 4).SetStride(2, 2)
	spend(p, "MPI_Bcast", 4, 64, 3)
	spend(p, "MPI_Sendrecv", 4, 4096, 2)
	spend(p, "MPI_Barrier", 4, 0, 1)
	if got := fmt.Sprint(focusOf(p)); got != "[{alltoall/2x2 1024 2048 0.4} {bcast 64 128 0.3} {replay 4096 8192 0.2} {barrier 0 0 0.1}]" {
		t.Error(got)
	}
}

func TestTheReplayKeepsTheProgramsRounds(t *testing.T) {
	for _, c := range []struct {
		function string
		swaps    int64
		want     string
	}{
		{"MPI_Sendrecv", 800, "[{0 0 1} {0 1 0} {0 2 3} {0 3 2} {1 0 3} {1 1 2} {1 2 1} {1 3 0}]"},
		{"MPI_Sendrecv", 0, "[{0 0 1} {0 1 2} {0 2 3} {0 3 0} {1 0 3} {1 1 0} {1 2 1} {1 3 2}]"},
		{"MPI_Isend", 0, "[{0 0 1} {0 1 2} {0 2 3} {0 3 0} {0 0 3} {0 1 0} {0 2 1} {0 3 2}]"},
	} {
		p := spending()
		spend(p, c.function, 4, 8000, 1)
		for rank := range 4 {
			p.Traffic = append(p.Traffic, profile.Flow{Src: rank, Dst: (rank + 1) % 4, Bytes: 100_000, Messages: 100},
				profile.Flow{Src: rank, Dst: (rank + 3) % 4, Bytes: 100_000, Messages: 100}, profile.Flow{Src: rank, Dst: (rank + 2) % 4, Bytes: 8, Messages: 1})
		}
		if p.Swaps = c.swaps; fmt.Sprint(replayOf(p)) != c.want {
			t.Errorf("%s with %d swaps: %v", c.function, c.swaps, replayOf(p))
		}
	}
}

func TestNoRankOfAReplayHasManyPartners(t *testing.T) {
	p := spending()
	p.Ranks = 1000
	for rank := 1; rank < p.Ranks; rank++ {
		p.Traffic = append(p.Traffic, profile.Flow{Src: rank, Bytes: 8, Messages: 1}, profile.Flow{Dst: rank, Bytes: 8, Messages: 1})
	}
	if replay := replayOf(p); len(replay) != 2*mostPartners {
		t.Errorf("%d messages", len(replay))
	}
}

func TestWaitingAndLinksBoundTheGain(t *testing.T) {
	p := spending()
	spend(p, "MPI_Wait", 0, 0, 5)
	spend(p, "MPI_Alltoall", 4, 64, 1)
	spend(p, "MPI_Bcast", 2, 64, 2)
	near := func(got, want float64) bool { return math.Abs(got-want) < 1e-9 }
	if got := PotentialOf(p, p2p.Wire{}); got.Waiting != nil || !near(got.MostGain, 5) {
		t.Errorf("without the ranks' own times: %+v", got)
	}
	p.LeastInMPI, p.BusiestLinkBytes = new(6.0), 8e6
	got := PotentialOf(p, p2p.Wire{})
	if !near(*got.Waiting, 0.2) || !near(got.MostGain, 2.5) || len(got.Reach) != 3 || got.Reach[0].Settings != "knobs, and rules only at fast" || !near(got.Reach[2].MostGain, 1.6) {
		t.Errorf("%+v", got)
	}
	megabytePerSecond := p2p.Wire{Basis: p2p.Fitted, Pieces: []p2p.Piece{{Hockney: model.Hockney{Beta: 1}}}}
	if got := PotentialOf(p, megabytePerSecond); !near(got.OnLinks, 0.8) || !near(got.MostGain, 1.25) {
		t.Errorf("on slow links: %+v", got)
	}
}

func TestTheLevelToServeIsTheSafestThatHasSettings(t *testing.T) {
	result := tuning.Result{Levels: []tuning.Level{{Safety: collectives.Fast, Choices: tuning.Choices{Rules: collectives.Rules{{}}}}}}
	if got := safestTuned(result, collectives.Strict); got != collectives.Fast {
		t.Error(got)
	}
}

package scaling

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"switchpoint/internal/fit/model"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/node"
	"switchpoint/internal/tuning/profile"
	"switchpoint/protocols"
)

// swept has a network of 10 us and 0.01 us a byte, and a cache of 32 MB that is three times as fast as its memory.
var swept = Machine{
	Results: []tuning.Result{{Paths: []tuning.Path{{Transport: protocols.Network, Path: model.Path{
		LogGP: model.LogGP{Segments: []model.LogGPSegment{{Latency: 10, PerByte: 0.01}}},
	}}}}},
	Caches: []node.WorkingSet{{Bytes: 1e6, BytesPerSecond: 9e10}, {Bytes: 32e6, BytesPerSecond: 9e10}, {Bytes: 64e6, BytesPerSecond: 3e10}},
}

// stencil trades the faces of its part of a cube in 100 steps, on a node for each rank.
func stencil(edge float64, ranks int) profile.Profile {
	p := float64(ranks)
	cells := edge * edge * edge / p
	calls, size := 200*min(math.Log2(p), 3), 8*math.Pow(cells, 2./3)
	sending := calls * (10 + 0.01*size) / 1e6
	call := &profile.Call{}
	call.AddSize(ranks, int64(size), profile.Amount{Count: int64(calls * p), Bytes: int64(calls * size * p), Seconds: sending * p})
	return profile.Profile{Name: "stencil", Parameters: profile.Setting{{Name: "n", Value: edge}}, Run: profile.Run{
		Layout: tuning.Layout{Ranks: ranks, PPN: 1}, Machines: ranks, Processors: 2, ResidentBytes: int64(16 * cells * p), Seconds: 1e-6*cells + sending,
		Calls: map[string]*profile.Call{"MPI_Send": call}, Functions: []profile.Function{{Name: "relax", Seconds: 1e-6 * cells * p}},
	}}
}

func predicted(t *testing.T, runs []profile.Profile, at profile.Setting) (*Model, Estimate) {
	t.Helper()
	m, err := New(runs, swept)
	if err != nil {
		t.Fatal(err)
	}
	return m, m.Predict(at, 0).Seconds
}

func TestAHaloGetsNoMorePartnersPastThreeDimensions(t *testing.T) {
	runs, truth := []profile.Profile{stencil(100, 2), stencil(100, 4), stencil(100, 8)}, stencil(100, 16)
	m, e := predicted(t, runs, truth.Setting())
	if math.Abs(e.Value/truth.Seconds-1) > 0.1 || !strings.Contains(m.Communications[0].Bytes.Formula, "ranks^(-2/3) * min(log2(ranks), 3)") {
		t.Errorf("%+v for %g s: %s", e, truth.Seconds, m.Communications[0].Bytes.Formula)
	}
}

func TestWaitingForACoreIsNotTakenForWork(t *testing.T) {
	crowded := func(ranks int) profile.Profile {
		p := stencil(200, ranks)
		p.Machines, p.Oversubscribed = 1, ranks > 2
		p.Seconds += outsideMPI(p) * float64(ranks/2-1)
		return p
	}
	at := crowded(32).Setting()
	m, e := predicted(t, []profile.Profile{crowded(2), crowded(4), crowded(8), crowded(16)}, at)
	if alone := m.Seconds(at, 1); math.Abs(e.Value/crowded(32).Seconds-1) > 0.05 || math.Abs(alone/stencil(200, 32).Seconds-1) > 0.1 {
		t.Errorf("%+v for %g s on two cores, and %g for %g s on a core each", e, crowded(32).Seconds, alone, stencil(200, 32).Seconds)
	}
}

func TestExactCountsChooseAmongNoisyLaws(t *testing.T) {
	var with, without float64
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var runs []profile.Profile
		for _, edge := range []float64{40, 50, 60, 70, 80} {
			p := stencil(edge, 2)
			p.Seconds += outsideMPI(p) * (math.Exp(0.2*random.NormFloat64()) - 1)
			runs = append(runs, p)
		}
		truth := stencil(160, 2)
		m, _ := predicted(t, runs, truth.Setting())
		miss := func(f Fit) float64 { return math.Abs(math.Log(f.value(truth.Setting())/outsideMPI(truth))) / 20 }
		with, without = with+miss(m.Computation), without+miss(fitLaw(pointsOf(runs, computing), m.Parameters, prior{}))
	}
	if with > 0.8*without {
		t.Errorf("off by %.2f with the counts, and %.2f without", with, without)
	}
}

func TestACacheIsAllowedForAndARunThatSettlesItNamed(t *testing.T) {
	bound := func(edge float64) profile.Profile {
		p := stencil(edge, 2)
		p.Seconds += outsideMPI(p) * (9e10*swept.secondsAByte(float64(p.ResidentBytes)/4) - 1)
		return p
	}
	runs, truth := []profile.Profile{bound(100), bound(130), bound(160), bound(190)}, bound(380)
	m, e := predicted(t, runs, truth.Setting())
	u := m.Settle(m.Predict(truth.Setting(), 0), 0)
	if e.High < truth.Seconds || u == nil || !strings.Contains(u.Cause, "cache") || u.Run == nil || u.Run.At.Value("n") >= 380 {
		t.Fatalf("%+v for %g s: %+v", e, truth.Seconds, u)
	}
	m, e = predicted(t, append(runs, bound(u.Run.At.Value("n"))), truth.Setting())
	if math.Abs(e.Value/truth.Seconds-1) > 0.05 || m.Settle(m.Predict(truth.Setting(), 0), 0) != nil {
		t.Errorf("after %s, %+v for %g s", u.Run.At, e, truth.Seconds)
	}
}

func TestOneRankIsNeverPredictedToTakeNoTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var runs []profile.Profile
	for _, ranks := range []int{64, 128, 256, 64, 128, 256} {
		p := stencil(1000, ranks)
		p.Seconds *= 1 + 0.02*random.NormFloat64()
		runs = append(runs, p)
	}
	if _, e := predicted(t, runs, WithRanks(runs[0].Setting(), 1)); e.Value < 300 || !(e.Low > 0) {
		t.Errorf("%+v for 1000 s", e)
	}
}

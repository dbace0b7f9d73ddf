package scaling

import (
	"math"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

// solver computes n/ranks microseconds in each of 1000 steps, and then sums 8 bytes
// at 20 microseconds a round.
func solver(n float64, ranks int) profile.Profile {
	computation, summing := 1e-3*n/float64(ranks), 1000*20e-6*steps(float64(ranks))
	call := &profile.Call{}
	call.AddSize(ranks, 8, profile.Amount{Count: int64(1000 * ranks), Bytes: int64(8000 * ranks), Seconds: summing * float64(ranks)})
	return profile.Profile{Name: "solver", Parameters: profile.Setting{{Name: "n", Value: n}}, Run: profile.Run{
		Layout: tuning.Layout{Ranks: ranks, PPN: 1}, Seconds: computation + summing,
		Calls: map[string]*profile.Call{"MPI_Allreduce": call}, Functions: []profile.Function{{Name: "relax", Seconds: computation}},
	}}
}

func solverRuns(sizes []float64, counts ...int) (runs []profile.Profile) {
	for _, n := range sizes {
		for _, ranks := range counts {
			runs = append(runs, solver(n, ranks))
		}
	}
	return runs
}

func TestTheWallIsWhereTheLawsPutIt(t *testing.T) {
	quartered := &tuning.Verdict{Cells: []tuning.CellGain{{Op: collectives.Allreduce, Bytes: 16, Gain: stats.Gain{Ratio: 4, Low: 3, High: 5}}}}
	machine := Machine{Safety: collectives.Strict, Results: []tuning.Result{{Layout: tuning.Layout{Ranks: 8}, Levels: []tuning.Level{{Safety: collectives.Strict, Verified: quartered}}}}}
	m, err := New(solverRuns([]float64{1000, 2000, 4000, 8000}, 1, 2, 4, 8), machine)
	if err != nil {
		t.Fatal(err)
	}
	at := solver(16000, 4096).Setting()
	if p := m.Predict(at, 1); math.Abs(p.Seconds.Value/solver(16000, 4096).Seconds-1) > 0.02 || p.Parts[0].Name != "MPI_Allreduce" || math.Abs(m.Seconds(at, 1)-p.Seconds.Value) > 1e-9 {
		t.Errorf("%+v, %+v", p.Seconds, p.Parts)
	}
	// 16/p + 0.02 log2 p is least at 512 ranks, and last falls by a tenth from 128 to 256.
	w := m.Wall(at, 1)
	if !w.Bounded || w.Default.Ranks != 256 || math.Abs(w.Default.SpeedUp-16/0.21125) > 1 || w.Tuned.Ranks <= 256 || w.Tuned.SpeedUp < 3*w.Default.SpeedUp {
		t.Errorf("%+v", w)
	}
}

func TestTooFewRunsSayWhichToAdd(t *testing.T) {
	if _, err := New(solverRuns([]float64{10, 20}, 2), Machine{}); err == nil || !strings.Contains(err.Error(), "n=40,80, or with ranks=4,8") {
		t.Error(err)
	}
	m, err := New(solverRuns([]float64{10, 20, 30, 40}, 1, 2), Machine{})
	if err != nil || m.Runs != 4 || m.Wall(m.Base, 0) != nil {
		t.Fatal(m, err)
	}
	if _, err := m.Complete(WithRanks(nil, 64)); err == nil || !strings.Contains(err.Error(), "add runs with ranks=") {
		t.Error(err)
	}
}

func TestCrowdingIsNotTakenForStartUps(t *testing.T) {
	var runs []profile.Profile
	for ranks, microsPerByte := range map[int]float64{2: 0.08, 4: 0.13, 8: 0.16} {
		p, calls, bytes := solver(100, ranks), int64(ranks*(ranks-1)), int64(32<<20*(ranks-1)/ranks)
		p.Calls = map[string]*profile.Call{"MPI_Sendrecv": {}}
		p.Calls["MPI_Sendrecv"].AddSize(ranks, bytes/calls, profile.Amount{Count: calls, Bytes: bytes, Seconds: float64(bytes) * microsPerByte / 1e6})
		p.Seconds = 0.1 + p.InMPI()
		runs = append(runs, p, p)
	}
	m, err := New(runs, Machine{})
	if err != nil {
		t.Fatal(err)
	}
	if c := m.Communications[0]; c.Alpha > 100 || c.Beta < 0.1 {
		t.Errorf("%+v", c.Hockney)
	}
}

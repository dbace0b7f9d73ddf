package tuner

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A call is what the simulated machine is asked to time.
type call struct {
	phase      Phase
	layout     tuning.Layout
	op         collectives.Op
	bytes      int
	algorithm  string
	candidate  collectives.Candidate
	eagerLimit int
	far        bool
}

func (c call) isEager() bool { return c.bytes <= c.eagerLimit-simulatedHeader }

const simulatedLimit, simulatedHeader = 4096, 56

// A simulated machine has the algorithms a to d, which are strict, and risky,
// which is fast only. Unless told otherwise all are as quick as the default.
type simulated struct {
	random *rand.Rand
	// slowdown multiplies the time of a call.
	slowdown func(call) float64
	// fails says how a trial goes wrong: "hung", "crashed", "wrong" or "".
	fails func(call, bench.Trial) string
	// farShare of launches land on far cores.
	farShare float64
	hidden   []collectives.Op
	span     collectives.Span
	// blockingLimit, if set, is a layer's that chooses its own limits.
	blockingLimit int
	requests      []Request
	spent         time.Duration
}

func newSimulated(seed uint64) *simulated {
	return &simulated{
		random:   rand.New(rand.NewPCG(seed, 1)),
		slowdown: func(call) float64 { return 1 },
		fails:    func(call, bench.Trial) string { return "" },
	}
}

func (m *simulated) Limits(protocols.Transport) []protocols.Limit {
	if m.blockingLimit > 0 {
		return []protocols.Limit{{Bytes: 65536}, {Layer: "ucx"}}
	}
	return []protocols.Limit{{Bytes: simulatedLimit}}
}

func (*simulated) Touched(collectives.Rule) []collectives.Op { return nil }

func (*simulated) Mishandles(bench.Trial, int) bool { return false }

func (*simulated) Obstacle(_ collectives.Op, refused bool, _ string) (string, []collectives.Offer) {
	if refused {
		return "", nil
	}
	return "han runs them", nil
}

func (m *simulated) Offers(op collectives.Op, _ tuning.Layout) []collectives.Offer {
	safety := collectives.Reproducible
	if op.Reduces() {
		safety = collectives.Strict
	}
	offers := []collectives.Offer{{Candidate: collectives.Candidate{Algorithm: "risky"}, Safety: collectives.Fast, Span: m.span}}
	for _, name := range []string{"a", "b", "c", "d"} {
		offers = append(offers, collectives.Offer{Candidate: collectives.Candidate{Algorithm: name}, Safety: safety, Span: m.span})
	}
	return offers
}

// Launch has 5% noise on the whole launch, 5% more on each algorithm that stays
// the same over its sizes, and 5% more on each trial.
func (m *simulated) Launch(_ context.Context, request Request) (bench.Launch, error) {
	m.requests = append(m.requests, request)
	noise := func() float64 { return math.Exp(0.05 * m.random.NormFloat64()) }
	launch := bench.Launch{Overhead: 400 * time.Millisecond}
	for rank := range request.Layout.Ranks {
		host := string(rune('a' + rank/request.Layout.PPN))
		launch.Ranks = append(launch.Ranks, bench.Rank{Host: host, Kernel: host, Cores: []int{rank}})
	}
	c := call{phase: request.Phase, layout: request.Layout, eagerLimit: simulatedLimit, far: m.random.Float64() < m.farShare}
	for _, setting := range request.Choices.Protocols {
		c.eagerLimit = setting.EagerLimit
	}
	launchNoise, algorithmNoise := noise(), map[entry]float64{}
	for _, trial := range request.Trials {
		if launch.Duration > request.StopAfter {
			break
		}
		candidate := trial.Candidate
		if candidate.IsDefault() || m.span != collectives.Confined {
			candidate = request.Choices.Rules.Choice(trial.Op, trial.Bytes)
		}
		c.op, c.bytes, c.algorithm, c.candidate = trial.Op, trial.Bytes, candidate.Name(), candidate
		failure := m.fails(c, trial)
		if failure == "hung" {
			launch.Duration += trial.Limit
		}
		if failure == "hung" || failure == "crashed" {
			launch.Failure = bench.Failure(failure)
			break
		}
		e := entry{trial.Op, candidate}
		if algorithmNoise[e] == 0 {
			algorithmNoise[e] = noise()
		}
		sample := m.sample(c, trial, launchNoise*algorithmNoise[e]*noise())
		sample.Wrong = failure == "wrong"
		launch.Samples = append(launch.Samples, sample)
		launch.Duration += sample.Wall
	}
	launch.Duration += launch.Overhead
	m.spent += launch.Duration
	return launch, nil
}

func (m *simulated) sample(c call, trial bench.Trial, noise float64) bench.Sample {
	sample := bench.Sample{Trial: trial, Calls: 1, Wall: 2 * time.Millisecond}
	switch trial.Task {
	case bench.Time, bench.Messages, bench.Trains, bench.Add:
		sample.Value = (1 + float64(c.bytes)/1e4) * m.slowdown(c) * noise
		sample.Wall += time.Duration(sample.Value * float64(time.Microsecond))
	case bench.Eager:
		sample.Value = float64(min(trial.Bytes, c.eagerLimit-simulatedHeader))
	case bench.Blocking:
		sample.Value = float64(min(trial.Bytes, m.blockingLimit))
	case bench.Try:
		if !slices.Contains(m.hidden, trial.Op) {
			sample.Value = 1
		}
	}
	if trial.Peer > 0 && trial.Peer < c.layout.PPN {
		sample.TripBefore = 100
		if c.far {
			sample.TripBefore, sample.Value = 400, sample.Value*farSlowdown(trial)
		}
		sample.TripAfter = sample.TripBefore
	}
	return sample
}

func farSlowdown(trial bench.Trial) float64 {
	if trial.Task == bench.Time || trial.Task == bench.Messages {
		return 2
	}
	return 1
}

var pair = tuning.Layout{Ranks: 2, PPN: 2}

func simulatedPlan(seed uint64) Plan {
	return Plan{
		Layouts: []tuning.Layout{pair}, Budget: time.Minute, MaxLoss: 0.2, MaxEager: 1 << 20, Seed: seed,
		Scope: tuning.Scope{
			Collectives: []collectives.Op{collectives.Allreduce, collectives.Alltoall, collectives.Bcast},
			MinBytes:    8, MaxBytes: 1 << 20,
		},
	}
}

func (m *simulated) sweep(t *testing.T, plan Plan, current ...tuning.Result) []tuning.Result {
	t.Helper()
	results, err := Sweep{Plan: plan, Machine: m, Library: m, Current: current}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// faster makes one algorithm of bcast take a share of the default's time.
func faster(algorithm string, share float64) func(call) float64 {
	return func(c call) float64 {
		if c.op == collectives.Bcast && c.algorithm == algorithm {
			return share
		}
		return 1
	}
}

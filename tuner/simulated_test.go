package tuner

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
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
	isStrained bool
	bytes      int
	algorithm  string
	candidate  collectives.Candidate
	eagerLimit int
	knobs      Settings
	far        bool
	// luck is drawn from 0 to 1 for each algorithm in each launch.
	luck float64
	// merged says that the launch's files hold rules for other rank counts too.
	merged bool
	// firstNode is the first of the launch's nodes.
	firstNode int
}

// value returns a knob's, or "" for its default.
func (c call) value(knob string) string {
	setting, _ := c.knobs.Named(knob)
	return setting.Value
}

func (c call) isEager() bool { return c.bytes <= c.eagerLimit-simulatedHeader }

const simulatedLimit, simulatedHeader = 4096, 56

// A simulated machine has the algorithms a to d, which are strict, and risky,
// which is fast only. Unless told otherwise all are as quick as the default. It has any
// knob but misspelt, takes any value but rejected, and buffers no send under unbuffered.
type simulated struct {
	random *rand.Rand
	noise  noise
	// startUp is what a launch takes before its first trial.
	startUp time.Duration
	// startFails says how a launch, counted from 0, goes wrong before any rank has started.
	startFails func(number int, request Request) bench.Failure
	// memory is each node's. A launch that needs more crashes. Zero is no limit.
	memory int64
	// slowNode is how many times as long one node takes, for which all others wait.
	slowNode float64
	// slowdown multiplies the time of a call.
	slowdown func(call) float64
	// fails says how a trial goes wrong: "hung", "crashed", "wrong" or "".
	fails func(call, bench.Trial) string
	// farShare of launches land on far cores.
	farShare float64
	// nearTrip is the round trip between near cores, in nanoseconds. Far ones take four times as long.
	nearTrip float64
	hidden   []collectives.Op
	span     collectives.Span
	// risky, if set, is another algorithm that is fast only.
	risky string
	// algorithms, if set, are offered in place of the usual ones. All are strict.
	algorithms map[collectives.Op][]collectives.Candidate
	// blockingLimit, if set, is a layer's that chooses its own limits.
	blockingLimit int
	requests      []Request
	spent         time.Duration
	ranks         map[Layout][]bench.Rank
	// Lanes have randomness of their own, so that the order of their launches does not matter.
	seed  uint64
	lanes map[int]*rand.Rand
	turn  sync.Mutex
}

func newSimulated(seed uint64) *simulated {
	random := rand.New(rand.NewPCG(seed, 1))
	return &simulated{
		random: random, seed: seed, lanes: map[int]*rand.Rand{0: random}, noise: normalNoise, startUp: 400 * time.Millisecond, slowNode: 1, nearTrip: 100,
		startFails: func(int, Request) bench.Failure { return "" },
		slowdown:   func(call) float64 { return 1 },
		fails:      func(call, bench.Trial) string { return "" },
		ranks:      map[Layout][]bench.Rank{},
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

func (m *simulated) Vet(op collectives.Op, candidate collectives.Candidate, _ int) (collectives.Offer, bool) {
	offers := m.Offers(op, Layout{})
	if i := slices.IndexFunc(offers, func(o collectives.Offer) bool { return o.Candidate == candidate }); i >= 0 {
		return offers[i], true
	}
	return collectives.Offer{}, candidate.IsDefault()
}

func (m *simulated) Offers(op collectives.Op, _ tuning.Layout) []collectives.Offer {
	if m.algorithms != nil {
		var offers []collectives.Offer
		for _, candidate := range m.algorithms[op] {
			offers = append(offers, collectives.Offer{Candidate: candidate, Safety: collectives.Strict})
		}
		return offers
	}
	safety := collectives.Reproducible
	if op.Reduces() {
		safety = collectives.Strict
	}
	offers := []collectives.Offer{{Candidate: collectives.Candidate{Algorithm: "risky"}, Safety: collectives.Fast, Span: m.span}}
	for _, name := range []string{"a", "b", "c", "d"} {
		offer := collectives.Offer{Candidate: collectives.Candidate{Algorithm: name}, Safety: safety, Span: m.span}
		if name == m.risky {
			offer.Safety = collectives.Fast
		}
		offers = append(offers, offer)
	}
	return offers
}

// startLimit is how long a launch may take to start.
const startLimit = time.Minute

func (m *simulated) Launch(_ context.Context, request Request) (bench.Launch, error) {
	m.turn.Lock()
	defer m.turn.Unlock()
	if m.lanes[request.FirstNode] == nil {
		m.lanes[request.FirstNode] = rand.New(rand.NewPCG(m.seed, uint64(1+request.FirstNode)))
	}
	m.random, m.requests = m.lanes[request.FirstNode], append(m.requests, request)
	launch := bench.Launch{Overhead: m.startUp, Failure: m.startFails(len(m.requests)-1, request)}
	switch launch.Failure {
	case "":
		launch.Ranks = m.ranksOf(request.Layout)
		m.run(request, &launch)
	case bench.Hung:
		launch.Overhead = startLimit
	}
	launch.Duration += launch.Overhead
	m.spent += launch.Duration
	return launch, nil
}

func (m *simulated) ranksOf(layout Layout) []bench.Rank {
	for node := 0; len(m.ranks[layout]) < layout.Ranks; node++ {
		host := fmt.Sprintf("node%04d", node)
		for core := range min(layout.PPN, layout.Ranks-node*layout.PPN) {
			m.ranks[layout] = append(m.ranks[layout], bench.Rank{
				Host: host, Kernel: host, Cores: []int{core}, MemoryBytes: m.memory, Processor: "Simulated 128-Core Processor",
			})
		}
	}
	return m.ranks[layout]
}

func (m *simulated) run(request Request, launch *bench.Launch) {
	c := call{phase: request.Phase, layout: request.Layout, eagerLimit: simulatedLimit, far: m.random.Float64() < m.farShare}
	c.merged, c.firstNode, c.knobs = request.Blocks != nil, request.FirstNode, request.Choices.Knobs
	for _, setting := range request.Choices.Protocols {
		c.eagerLimit = setting.EagerLimit
	}
	type draw struct{ noise, luck float64 }
	launchNoise, draws := m.noise.launch(m), map[entry]draw{}
	for _, trial := range request.Trials {
		if launch.Duration > request.StopAfter {
			return
		}
		op, candidate := bench.Unstrained(trial.Op), trial.Candidate
		if candidate.IsDefault() || m.span != collectives.Confined {
			candidate = request.Choices.Rules.Choice(op, trial.Bytes)
		}
		e := entry{op, candidate}
		if _, drawn := draws[e]; !drawn {
			draws[e] = draw{m.noise.algorithm(m), m.random.Float64()}
		}
		c.op, c.bytes, c.algorithm, c.candidate, c.luck = op, trial.Bytes, candidate.Name(), candidate, draws[e].luck
		c.isStrained = op != trial.Op
		sample := m.sample(c, trial, launchNoise*draws[e].noise*m.noise.trial(m))
		failure := m.fails(c, trial)
		switch {
		case m.memory > 0 && c.bufferBytes()*int64(c.layout.PPN) > m.memory:
			launch.Failure = bench.Crashed
			return
		case failure == "hung" || sample.Wall > trial.Limit:
			launch.Failure, launch.Duration = bench.Hung, launch.Duration+trial.Limit
			return
		case failure == "crashed":
			launch.Failure = bench.Crashed
			return
		}
		sample.Wrong = failure == "wrong"
		launch.Samples = append(launch.Samples, sample)
		launch.Duration += sample.Wall
	}
}

// blocks is how many times its size a call sends or receives on a rank.
func (c call) blocks() int {
	narrow := []collectives.Op{collectives.Allreduce, collectives.Bcast, collectives.Reduce}
	if slices.Contains(narrow, c.op) || !slices.Contains(collectives.All(), c.op) && c.op != bench.ReduceScatterBlock {
		return 1
	}
	return c.layout.Ranks
}

// bufferBytes counts a rank's two buffers, and one of the library's.
func (c call) bufferBytes() int64 { return 3 * int64(c.bytes) * int64(c.blocks()) }

// micros is the default's time. Past a few ranks, a call pays for each block.
func (c call) micros() float64 { return (1 + float64(c.bytes)/1e4) * float64(max(c.blocks()/16, 1)) }

func (m *simulated) sample(c call, trial bench.Trial, noise float64) bench.Sample {
	sample := bench.Sample{Trial: trial, Calls: 1, Wall: 2 * time.Millisecond}
	switch trial.Task {
	case bench.Time, bench.Messages, bench.Trains, bench.Add:
		sample.Value = c.micros() * m.slowNode * m.slowdown(c) * noise
		sample.Wall += time.Duration(sample.Value * float64(time.Microsecond))
	case bench.Check:
		sample.Wall += time.Duration(c.micros() * float64(time.Microsecond))
	case bench.Eager:
		sample.Value = float64(min(trial.Bytes, c.eagerLimit-simulatedHeader))
	case bench.Blocking:
		if sample.Value = float64(min(trial.Bytes, cmp.Or(m.blockingLimit, c.eagerLimit-simulatedHeader))); c.value("unbuffered") != "" {
			sample.Value = 0
		}
	case bench.Read:
		if value := c.value(string(trial.Op)); trial.Op == "misspelt" {
			sample.Calls = 0
		} else if value != "" && value != "rejected" {
			sample.Value = 0.5
		}
	case bench.Flood:
		sample.Calls, sample.Value = 8, float64(10<<20+8*min(trial.Bytes, c.eagerLimit))
	case bench.Try:
		if !slices.Contains(m.hidden, trial.Op) {
			sample.Value = 1
		}
	}
	if trial.Peer > 0 && trial.Peer < c.layout.PPN {
		sample.TripBefore = m.nearTrip + float64(len(m.requests)%9-4)
		if c.far {
			sample.TripBefore, sample.Value = 4*sample.TripBefore, sample.Value*farSlowdown(trial)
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
	results, err := Sweep{Plan: plan, Machine: m, Library: m, Vet: m.Vet, Current: current}.Run(t.Context())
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

package health

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"switchpoint/bench"
)

const timeout, startUp = 30 * time.Second, 4 * time.Second

// A simulated cluster answers launches on a test's own clock. Like Slurm, it gives
// out ranks in its own order of hosts.
type simulated struct {
	hosts []string
	// Dead hosts hang every launch, and deaf ones those with other hosts.
	dead, deaf []string
	// work and link make hosts slower by a factor.
	work, link map[string]float64
	// noise makes a host slower by a factor in one launch.
	noise func(host string, random *rand.Rand) float64
	// down reports whether the whole site fails a launch. They count from 1.
	down func(launch int) bool

	t        *testing.T
	mutex    sync.Mutex
	random   *rand.Rand
	launches int
	busy     map[string]bool
}

func newSimulated(t *testing.T, hosts int, seed uint64) *simulated {
	s := &simulated{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), busy: map[string]bool{},
		noise: func(_ string, r *rand.Rand) float64 { return math.Exp(0.05 * r.NormFloat64()) }, down: func(int) bool { return false },
	}
	for i := range hosts {
		s.hosts = append(s.hosts, fmt.Sprintf("n%04d", i))
	}
	return s
}

func (s *simulated) check() (Report, error) {
	return Checker{Launch: s.launch, Timeout: timeout, Program: "bench", Warn: func(string) {}}.Check(s.t.Context(), s.hosts)
}

func (s *simulated) launch(ctx context.Context, hosts []string) (bench.Launch, error) {
	launch := s.begin(slices.Sorted(slices.Values(hosts)))
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		for _, host := range hosts {
			delete(s.busy, host)
		}
	}()
	select {
	case <-ctx.Done():
		return bench.Launch{}, context.Cause(ctx)
	case <-time.After(launch.Duration):
		return launch, nil
	}
}

func (s *simulated) begin(hosts []string) bench.Launch {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.launches++
	hangs := s.down(s.launches)
	launch := bench.Launch{Duration: startUp}
	for i, host := range hosts {
		if s.busy[host] {
			s.t.Errorf("two launches share %s", host)
		}
		s.busy[host] = true
		hangs = hangs || slices.Contains(s.dead, host) || len(hosts) > 1 && slices.Contains(s.deaf, host)
		left, right := hosts[(i+len(hosts)-1)%len(hosts)], hosts[(i+1)%len(hosts)]
		link := max(1, s.link[host], min(s.link[left], s.link[right]))
		launch.Ranks = append(launch.Ranks, bench.Rank{Host: host})
		launch.Fitness = append(launch.Fitness, bench.Fitness{
			Work: 1e-4 * max(1, s.work[host]) * s.noise(host, s.random), Link: 3e-5 * link * s.noise(host+" link", s.random),
		})
	}
	if hangs {
		return bench.Launch{Failure: bench.Hung, Duration: timeout}
	}
	return launch
}

func named(faults []Fault) (hosts []string) {
	for _, fault := range faults {
		hosts = append(hosts, fault.Host)
	}
	slices.Sort(hosts)
	return hosts
}

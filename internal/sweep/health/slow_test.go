package health

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"switchpoint/bench"
)

type noise = func(host string, random *rand.Rand) float64

// spells triples a host's times now and then, for some launches running.
func spells(begins, lasts float64) noise {
	busy := map[string]bool{}
	return func(host string, r *rand.Rand) float64 {
		chance := begins
		if busy[host] {
			chance = lasts
		}
		if busy[host] = r.Float64() < chance; busy[host] {
			return 3
		}
		return 1
	}
}

func TestNoiseOnAThousandHostsAccusesNobodyAndHidesNobody(t *testing.T) {
	const checks = 50
	for name, newNoise := range map[string]func() noise{
		"normal":       func() noise { return func(_ string, r *rand.Rand) float64 { return math.Exp(0.15 * r.NormFloat64()) } },
		"heavy-tailed": func() noise { return func(_ string, r *rand.Rand) float64 { return math.Pow(1-r.Float64(), -0.5) } },
		"two-humped":   func() noise { return spells(0.3, 0.3) },
		"lasting":      func() noise { return spells(0.05, 0.6) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			accusing, found, launches := 0, 0, 0
			for seed := range uint64(checks) {
				synctest.Test(t, func(t *testing.T) {
					s := newSimulated(t, 1024, seed)
					sick := s.hosts[seed]
					s.noise, s.work = newNoise(), map[string]float64{sick: 4}
					r, err := s.check()
					if err != nil {
						t.Fatal(err)
					}
					if slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Host != sick }) {
						accusing++
					}
					if slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Host == sick && f.Unfit }) {
						found++
					}
					launches += s.launches
				})
			}
			t.Logf("simulated: of %d checks, %d named a healthy host and %d the slow one, in %d launches each",
				checks, accusing, found, launches/checks)
			if accusing > 0 || found < checks {
				t.Fail()
			}
		})
	}
}

func TestHealthyQuietHostsCostOneLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulated(t, 1024, 1)
		if r, err := s.check(); err != nil || len(r.Faults) > 0 || s.launches != 1 {
			t.Errorf("%v, %v after %d launches", r.Faults, err, s.launches)
		}
	})
}

func TestASlowHostIsDescribed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulated(t, 8, 1)
		s.noise = func(string, *rand.Rand) float64 { return 1 }
		s.work, s.link = map[string]float64{"n0001": 2}, map[string]float64{"n0005": 10}
		slices.Reverse(s.hosts)
		r, err := s.check()
		if err != nil || len(r.Faults) != 2 || !r.Faults[0].Unfit || r.Faults[1].Unfit {
			t.Fatal(r.Faults, err)
		}
		for i, want := range []string{
			"the network of n0005 is 10.0 times slower than its peers' " +
				"(0.3 ms against 0.03 ms for a round trip of 128 KiB, the median of 5 launches); check",
			"the processor of n0001 is 2.0 times slower than its peers' " +
				"(0.2 ms against 0.1 ms for a fixed sum, the median of 5 launches); check",
		} {
			if got := r.Faults[i].String(); !strings.HasPrefix(got, want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
		}
	})
}

func TestAHostBetweenSlowLinksIsCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulated(t, 32, 1)
		s.link = map[string]float64{"n0003": 5, "n0004": 5, "n0006": 5}
		if r, err := s.check(); err != nil || !slices.Equal(named(r.Faults), []string{"n0003", "n0004", "n0006"}) {
			t.Error(r.Faults, err)
		}
	})
}

func TestRanksAreMatchedToTheNamesOfAHostfile(t *testing.T) {
	launch := bench.Launch{Ranks: []bench.Rank{{Host: "c.site"}, {Host: "a"}, {Host: "x"}, {Host: "b"}, {Host: "y"}}}
	if got := ranksOf([]string{"a.site", "10.0.0.1", "me@b", "c", "10.0.0.2"}, launch); !slices.Equal(got, []int{1, 2, 3, 0, 4}) {
		t.Error(got)
	}
}

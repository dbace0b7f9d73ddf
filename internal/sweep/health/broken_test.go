package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneBrokenHostIsFoundCheaply(t *testing.T) {
	for _, hosts := range []int{2, 3, 4, 17, 33, 100, 1024} {
		for _, culprit := range []int{0, hosts / 2, hosts - 1} {
			for _, deaf := range []bool{false, hosts > 2} { // of two hosts that cannot talk, either may be the deaf one
				synctest.Test(t, func(t *testing.T) {
					s, began := newSimulated(t, hosts, 1), time.Now()
					want := s.hosts[culprit : culprit+1]
					if s.dead = want; deaf {
						s.dead, s.deaf = nil, want
					}
					r, err := s.check()
					if took := time.Since(began); err != nil || !slices.Equal(named(r.Faults), want) || !r.Faults[0].Unfit ||
						len(r.Ranks) != hosts-1 || s.launches > 48 || took > 7*timeout {
						t.Errorf("%v of %d, deaf %t: %v, %v after %d launches and %s", want, hosts, deaf, r.Faults, err, s.launches, took)
					} else if hosts == 1024 && culprit == 0 && !deaf {
						t.Logf("simulated: one dead host of %d was found in %d launches and %s", hosts, s.launches, took)
					}
				})
			}
		}
	}
}

func TestSeveralBrokenHostsAreFound(t *testing.T) {
	for name, c := range map[string]struct {
		hosts int
		dead  func(i int) bool
	}{
		"a rack":       {1024, func(i int) bool { return i >= 50 && i < 82 }},
		"scattered":    {1024, func(i int) bool { return i%200 == 7 }},
		"every second": {8, func(i int) bool { return i%2 == 1 }},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulated(t, c.hosts, 1)
			for i, host := range s.hosts {
				if c.dead(i) {
					s.dead = append(s.dead, host)
				}
			}
			r, err := s.check()
			if err != nil || !slices.Equal(named(r.Faults), s.dead) {
				t.Fatalf("%s: %v, %v", name, named(r.Faults), err)
			}
			said := Describe(r.Faults)
			for _, host := range s.dead {
				if len(said) > mostDescribed+1 || !strings.Contains(strings.Join(said, "\n"), host) {
					t.Fatalf("%s: it says %q", name, said)
				}
			}
		})
	}
}

func TestPassingFaultsAccuseNobody(t *testing.T) {
	for _, hosts := range []int{1, 2, 3, 40} {
		for first := 1; first <= 3; first++ {
			for length := 1; length <= 3; length++ {
				synctest.Test(t, func(t *testing.T) {
					s := newSimulated(t, hosts, 1)
					s.work = map[string]float64{s.hosts[0]: 2} // for launches after the first
					s.down = func(launch int) bool { return launch >= first && launch < first+length }
					r, err := s.check()
					if err != nil || r.Undecided != nil || len(r.Ranks) != hosts ||
						len(r.Faults) != min(1, hosts-1) || hosts > 1 && r.Faults[0].Unfit {
						t.Errorf("%d hosts, %d faults from launch %d: %v, %v, %v", hosts, length, first, r.Faults, r.Undecided, err)
					}
				})
			}
		}
	}
}

func TestAnOutageDuringTheSearchAccusesNobody(t *testing.T) {
	for from := 3; from < 40; from++ {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulated(t, 64, 1)
			s.dead = s.hosts[20:21]
			s.down = func(launch int) bool { return launch >= from }
			if r, _ := s.check(); len(r.Faults) > 0 && !slices.Equal(named(r.Faults), s.dead) {
				t.Errorf("down from launch %d: %v", from, named(r.Faults))
			}
		})
	}
}

func TestASiteThatIsDownFailsWithinLimits(t *testing.T) {
	for _, hosts := range []int{3, 1024} {
		synctest.Test(t, func(t *testing.T) {
			s, began := newSimulated(t, hosts, 1), time.Now()
			s.down = func(int) bool { return true }
			r, err := s.check()
			want := fmt.Sprintf("cannot start ranks on these %d hosts together (no answer within 30s); check", hosts)
			if took := time.Since(began); err == nil || !strings.HasPrefix(err.Error(), want) || len(r.Faults) > 0 || took > 9*timeout {
				t.Errorf("%v, %v after %s", r.Faults, err, took)
			}
		})
	}
}

func TestASearchOfTooManyBrokenHostsGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSimulated(t, 1024, 1), time.Now()
		s.dead = s.hosts[100:]
		if _, err := s.check(); err == nil || time.Since(began) > (2*tries+mostTimeouts+1)*timeout {
			t.Errorf("%v after %s", err, time.Since(began))
		}
	})
}

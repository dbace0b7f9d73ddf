package sweep

import (
	"context"
	"fmt"
	"slices"
	"time"

	"switchpoint/bench"
)

const (
	// muchSlower is beyond what clock speeds and switch hops explain.
	muchSlower = 2.5
	// healthLaunches must all find a host slow before it is blamed.
	healthLaunches = 3
)

// A laggard is a host that is much slower than its peers.
type laggard struct {
	host, part string
	factor     float64
}

func (l laggard) String() string {
	return fmt.Sprintf("the %s of %s is %.1f times slower than its peers'", l.part, l.host, l.factor)
}

// laggards returns the hosts that would set the pace of every collective.
func (s *Site) laggards(ctx context.Context) (found []laggard, err error) {
	if len(s.Hosts) < 2 {
		return nil, nil
	}
	trial := bench.Trial{Task: bench.Health, Bytes: 128 << 10, Slice: 50 * time.Millisecond, Limit: s.StartLimit}
	var best []bench.Fitness
	for range healthLaunches {
		launch, err := s.visit(ctx, s.Hosts, bench.Job{Trials: []bench.Trial{trial}, StopAfter: s.StartLimit})
		if err != nil {
			return nil, err
		} else if len(launch.Fitness) != len(s.Hosts) {
			return nil, s.blame(ctx, launch)
		}
		for i, earlier := range best {
			launch.Fitness[i] = bench.Fitness{Work: min(earlier.Work, launch.Fitness[i].Work), Link: min(earlier.Link, launch.Fitness[i].Link)}
		}
		best = launch.Fitness
		if found = s.slowAmong(best); len(found) == 0 {
			break
		}
	}
	return found, nil
}

func (s *Site) slowAmong(all []bench.Fitness) (found []laggard) {
	var works, links []float64
	for _, f := range all {
		works, links = append(works, f.Work), append(links, f.Link)
	}
	// The lower median, so that one of two hosts can be slow.
	typical := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[(len(times)-1)/2] }
	work, link := typical(works), typical(links)
	for i, f := range all {
		if f.Work > muchSlower*work {
			found = append(found, laggard{s.Hosts[i].Name, "processor", f.Work / work})
		} else if f.Link > muchSlower*link {
			found = append(found, laggard{s.Hosts[i].Name, "network", f.Link / link})
		}
	}
	return found
}

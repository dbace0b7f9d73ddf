package sweep

import (
	"context"
	"fmt"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
)

const (
	// muchSlower is beyond what clock speeds and switch hops explain.
	muchSlower = 2.5
	// healthLaunches must all find a host slow before it is blamed.
	healthLaunches = 3
)

// A slowHost is a host that is much slower than its peers.
type slowHost struct {
	host, part string
	factor     float64
}

func (h slowHost) String() string {
	return fmt.Sprintf("the %s of %s is %.1f times slower than its peers'", h.part, h.host, h.factor)
}

// slowHosts returns the hosts that would set the pace of every collective.
func (m *Machine) slowHosts(ctx context.Context) (found []slowHost, err error) {
	if len(m.Hosts) < 2 {
		return nil, nil
	}
	trial := bench.Trial{Task: bench.Health, Bytes: 128 << 10, Slice: 50 * time.Millisecond, Limit: m.StartLimit}
	var best []bench.Fitness
	for range healthLaunches {
		launch, err := m.visit(ctx, m.Hosts, bench.Job{Trials: []bench.Trial{trial}, StopAfter: m.StartLimit})
		if err != nil {
			return nil, err
		} else if len(launch.Fitness) != len(m.Hosts) {
			return nil, m.blame(ctx, launch)
		}
		for i, earlier := range best {
			launch.Fitness[i] = bench.Fitness{Work: min(earlier.Work, launch.Fitness[i].Work), Link: min(earlier.Link, launch.Fitness[i].Link)}
		}
		best = launch.Fitness
		if found = m.slowAmong(best); len(found) == 0 {
			break
		}
	}
	return found, nil
}

func (m *Machine) slowAmong(all []bench.Fitness) (found []slowHost) {
	var works, links []float64
	for _, f := range all {
		works, links = append(works, f.Work), append(links, f.Link)
	}
	// The lower median, so that one of two hosts can be slow.
	work, _ := stats.Middle(works)
	link, _ := stats.Middle(links)
	for i, f := range all {
		if f.Work > muchSlower*work {
			found = append(found, slowHost{m.Hosts[i].Name, "processor", f.Work / work})
		} else if f.Link > muchSlower*link {
			found = append(found, slowHost{m.Hosts[i].Name, "network", f.Link / link})
		}
	}
	return found
}

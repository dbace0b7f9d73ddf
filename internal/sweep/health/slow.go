package health

import (
	"context"
	"errors"

	"switchpoint/bench"
)

var errUnsteady = errors.New("their times were too unsteady to judge in the time allowed")

// Slow returns the hosts that are slower than their peers.
func (c Checker) Slow(ctx context.Context, hosts []string) ([]Fault, error) {
	if len(hosts) < 2 {
		return nil, nil
	}
	first, err := c.insist(ctx, hosts, tries)
	if err != nil {
		return nil, err
	}
	return c.slow(ctx, hosts, first)
}

func (c Checker) slow(ctx context.Context, hosts []string, launch bench.Launch) (found []Fault, err error) {
	if len(hosts) < 2 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, mostTimeouts*c.Timeout, errUnsteady)
	defer cancel()
	works, links := newTimings(processor, hosts), newTimings(network, hosts)
	for {
		works.add(hosts, launch)
		if links.add(hosts, launch); works.isDecided() && links.isDecided() {
			break
		}
		if launch, err = c.insist(ctx, hosts, 2*tries); err != nil {
			return nil, err
		}
	}
	if err := c.clearNeighbours(ctx, hosts, ranksOf(hosts, launch), links); err != nil {
		return nil, err
	}
	for host, name := range hosts {
		worse := links
		if works.factor(host) > links.factor(host) {
			worse = works
		}
		if worse.isSuspect(host) {
			found = append(found, worse.fault(host, name))
		}
	}
	return found, nil
}

// clearNeighbours times again, beside cleared hosts, each suspect that lies between two
// others. Links are timed around a ring of ranks, so its own may be sound.
func (c Checker) clearNeighbours(ctx context.Context, hosts []string, ranks []int, links *timings) error {
	var peers []string
	suspect := make([]bool, len(hosts))
	for host, rank := range ranks {
		if suspect[rank] = links.isSuspect(host); !suspect[rank] && len(peers) < 2 {
			peers = append(peers, hosts[host])
		}
	}
	for host, rank := range ranks {
		if !suspect[rank] || !suspect[(rank+1)%len(hosts)] || !suspect[(rank+len(hosts)-1)%len(hosts)] {
			continue
		}
		group := append([]string{hosts[host]}, peers...)
		for try := 0; try < tries && links.isSuspect(host); try++ {
			launch, err := c.insist(ctx, group, 2*tries)
			if err != nil {
				return err
			}
			links.byHost[host] = append(links.byHost[host], links.of(group, launch)[0])
		}
	}
	return nil
}

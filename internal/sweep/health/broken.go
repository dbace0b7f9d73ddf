package health

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"switchpoint/bench"
)

// atOnce launches run side by side. A hang costs a whole timeout, so the search splits
// its suspects this many ways and not two: 1,024 hosts take three rounds.
const atOnce = 16

// A search clears hosts by launching them in ever smaller groups.
type search struct {
	Checker
	suspects, cleared []string
	// failures has the last failed launch of each host.
	failures map[string]bench.Launch
}

// Broken returns the hosts that keep a launch on all from passing. It names none if
// no host works, or if it runs out of time.
func (c Checker) Broken(ctx context.Context, hosts []string) (broken []Fault, err error) {
	if len(hosts) < 2 {
		return nil, nil
	}
	c.Warn(fmt.Sprintf("looking for a broken host among %d", len(hosts)))
	limited, cancel := context.WithTimeout(ctx, mostTimeouts*c.Timeout)
	defer cancel()
	s := search{Checker: c, suspects: slices.Clone(hosts), failures: map[string]bench.Launch{}}
	if err = s.narrow(limited); err == nil && len(s.cleared) > 0 {
		broken, err = s.confirm(limited)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		c.Warn(fmt.Sprintf("gave up after %s, with %d hosts still in doubt", mostTimeouts*c.Timeout, len(s.suspects)))
		return nil, context.Cause(ctx)
	}
	return broken, err
}

// narrow goes on until each suspect has failed as the only one in its group.
func (s *search) narrow(ctx context.Context) error {
	for size := len(s.suspects); size > 1 && len(s.suspects) > 0; {
		size = min(size/2, (len(s.suspects)+atOnce-1)/atOnce)
		if err := s.try(ctx, s.groups(size)); err != nil {
			return err
		}
		if len(s.cleared) == 0 {
			// Too many are broken for any group to pass, or all are.
			if err := s.try(ctx, s.sample()); err != nil || len(s.cleared) == 0 {
				return err
			}
		}
	}
	return nil
}

// confirm tries each suspect again, after cleared hosts have shown that the site is up.
func (s *search) confirm(ctx context.Context) (broken []Fault, err error) {
	if len(s.suspects) == 0 {
		return nil, nil
	}
	if _, err := s.insist(ctx, s.cleared[:min(2, len(s.cleared))], tries); errors.As(err, &failure{}) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	slices.Reverse(s.cleared) // for other partners
	if err := s.try(ctx, s.groups(1)); err != nil {
		return nil, err
	}
	for _, host := range s.suspects {
		broken = append(broken, s.failed(host, s.failures[host]))
	}
	return broken, nil
}

// groups splits the suspects. A lone one gets a partner, since a host whose network
// is down can still start a rank that talks to nobody.
func (s *search) groups(size int) [][]string {
	groups := slices.Collect(slices.Chunk(slices.Clone(s.suspects), size))
	for i, group := range groups {
		switch {
		case len(group) > 1:
		case len(s.cleared) > 0:
			groups[i] = append(group, s.cleared[i%len(s.cleared)])
		default:
			groups[i] = append(group, groups[(i+1)%len(groups)][0])
		}
	}
	return groups
}

// sample returns evenly spread suspects, each by itself.
func (s *search) sample() (groups [][]string) {
	for part := range slices.Chunk(s.suspects, (len(s.suspects)+atOnce-1)/atOnce) {
		groups = append(groups, []string{part[0]})
	}
	return groups
}

// try launches groups, and clears the hosts of those that pass.
func (s *search) try(ctx context.Context, groups [][]string) error {
	for len(groups) > 0 {
		var round [][]string
		round, groups = disjoint(groups)
		launches := make([]bench.Launch, len(round))
		running, ctx := errgroup.WithContext(ctx)
		for i, group := range round {
			running.Go(func() (err error) {
				launches[i], err = s.Launch(ctx, group)
				return err
			})
		}
		if err := running.Wait(); err != nil {
			return err
		}
		for i, group := range round {
			s.record(group, launches[i])
		}
	}
	return nil
}

func (s *search) record(group []string, launch bench.Launch) {
	for _, host := range group {
		if i := slices.Index(s.suspects, host); !passed(launch) {
			s.failures[host] = launch
		} else if i >= 0 {
			s.suspects, s.cleared = slices.Delete(s.suspects, i, i+1), append(s.cleared, host)
		}
	}
}

// disjoint takes the groups that can run at once. A launch that hangs may hold its
// hosts, and must not fail another.
func disjoint(groups [][]string) (round, rest [][]string) {
	busy := map[string]bool{}
	for _, group := range groups {
		if len(round) == atOnce || slices.ContainsFunc(group, func(host string) bool { return busy[host] }) {
			rest = append(rest, group)
			continue
		}
		round = append(round, group)
		for _, host := range group {
			busy[host] = true
		}
	}
	return round, rest
}

// Package health finds the hosts that are broken or slow.
//
// One failure accuses nobody. Among a thousand healthy hosts some are always having
// a bad moment, so a host is named only when it fails again while others pass.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/sys/retry"
)

const (
	// tries of a launch come before the search for broken hosts, and as many after it.
	tries = 2
	// mostTimeouts is the time limit of a search, in launch timeouts.
	mostTimeouts = 12
	// MessageBytes is the size of the messages by which links are timed.
	MessageBytes = 128 << 10
)

// A Checker examines hosts, which it knows by the launcher's names for them.
type Checker struct {
	// Launch runs the benchmark's health trial. Launches that share no host may overlap.
	Launch func(ctx context.Context, hosts []string) (bench.Launch, error)
	// Timeout is how long a launch may take to start, and Program what it starts.
	Timeout time.Duration
	Program string
	Warn    func(string)
}

// A Report is what a check found.
type Report struct {
	// Ranks has an entry for each host that is not broken.
	Ranks  map[string]bench.Rank
	Faults []Fault
	// Fabrics has the same entries, unless there is only one host.
	Fabrics map[string]bench.Fabric
	// Undecided is why slow hosts may have been missed, or nil.
	Undecided error
	// Duration is that of the first launch to pass, which is all that healthy hosts need.
	Duration time.Duration
}

// Check finds the broken and the slow hosts. It fails unless the others pass a launch together.
func (c Checker) Check(ctx context.Context, hosts []string) (r Report, err error) {
	first, err := c.insist(ctx, hosts, tries)
	if errors.As(err, &failure{}) {
		if r.Faults, err = c.Broken(ctx, hosts); err != nil {
			return r, err
		}
		hosts = without(hosts, r.Faults)
		first, err = c.insist(ctx, hosts, tries)
	}
	if err != nil {
		return r, errors.Join(Error(r.Faults), err)
	}
	r.Ranks, r.Fabrics, r.Duration = map[string]bench.Rank{}, map[string]bench.Fabric{}, first.Duration
	for i, rank := range ranksOf(hosts, first) {
		if r.Ranks[hosts[i]] = first.Ranks[rank]; rank < len(first.Fabrics) {
			r.Fabrics[hosts[i]] = first.Fabrics[rank]
		}
	}
	slow, undecided := c.slow(ctx, hosts, first)
	r.Faults, r.Undecided = append(r.Faults, slow...), undecided
	return r, context.Cause(ctx)
}

func passed(launch bench.Launch) bool { return len(launch.Ranks) > 0 && launch.Failure == "" }

// insist repeats a launch until it passes.
func (c Checker) insist(ctx context.Context, hosts []string, tries int) (launch bench.Launch, err error) {
	err = retry.Do(ctx, tries, c.Warn, func(int) error {
		if launch, err = c.Launch(ctx, hosts); err == nil && !passed(launch) {
			where := hosts[0]
			if len(hosts) > 1 {
				where = fmt.Sprintf("these %d hosts together", len(hosts))
			}
			return retry.Passing(failure{c.failed(where, launch)})
		}
		return err
	})
	return launch, err
}

func without(hosts []string, faults []Fault) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		return slices.ContainsFunc(faults, func(f Fault) bool { return f.Host == host })
	})
}

// ranksOf returns each host's rank in a launch of one rank a host. Launchers do not
// keep the order of their list: Open MPI puts its own host first, and Slurm sorts.
// Hosts that are listed under another name, such as an address, are taken to be in order.
func ranksOf(hosts []string, launch bench.Launch) []int {
	ranks, taken := slices.Repeat([]int{-1}, len(hosts)), make([]bool, len(hosts))
	for _, key := range []func(string) string{fullName, shortName, func(string) string { return "" }} {
		free := map[string][]int{}
		for rank, r := range launch.Ranks {
			if !taken[rank] {
				free[key(r.Host)] = append(free[key(r.Host)], rank)
			}
		}
		for i, host := range hosts {
			if matching := free[key(host)]; ranks[i] < 0 && len(matching) > 0 {
				ranks[i], taken[matching[0]], free[key(host)] = matching[0], true, matching[1:]
			}
		}
	}
	return ranks
}

// fullName drops the user that a hostfile may put before a host.
func fullName(host string) string { return host[strings.Index(host, "@")+1:] }

func shortName(host string) string {
	name, _, _ := strings.Cut(fullName(host), ".")
	return name
}

// IsTCP reports whether a survey's message came to a rank over TCP.
func IsTCP(f bench.Fabric) bool { return f.TCPBytes >= MessageBytes }

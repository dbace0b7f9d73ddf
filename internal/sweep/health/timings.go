package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/units"
)

const (
	// A host is named when it is slower than the median by more than clock speeds
	// and switch hops explain, and unfit when it is much slower.
	slower, muchSlower = 1.5, 2.5
	// fewestLaunches must all find a host slow, and more where the hosts are noisy.
	fewestLaunches = 5
	// falseAlarm is the accepted chance that a check names any healthy host.
	falseAlarm = 1e-3
)

// A part is something of a host that is timed.
type part struct {
	name, task, remedy string
	seconds            func(bench.Fitness) float64
}

var (
	processor = part{"processor", "a fixed sum", "check its clock speed and cooling, and look for stray processes",
		func(f bench.Fitness) float64 { return f.Work }}
	network = part{"network", "a round trip of " + units.Bytes(MessageBytes), "check its cable, its port and the link's speed",
		func(f bench.Fitness) float64 { return f.Link }}
)

// A timing is a part's time in one launch, beside the usual one there.
type timing struct{ seconds, usual float64 }

func (t timing) factor() float64 { return t.seconds / t.usual }
func (t timing) isSlow() bool    { return t.factor() > slower }

// timings has those of one part, by host and then by launch.
type timings struct {
	part
	byHost [][]timing
}

func newTimings(p part, hosts []string) *timings { return &timings{p, make([][]timing, len(hosts))} }

// of returns each host's timing in a launch.
func (p part) of(hosts []string, launch bench.Launch) (all []timing) {
	var seconds []float64
	for _, rank := range ranksOf(hosts, launch) {
		seconds = append(seconds, p.seconds(launch.Fitness[rank]))
	}
	// The lower median, so that one of two hosts can be slow.
	usual, _ := stats.Middle(seconds)
	for _, own := range seconds {
		all = append(all, timing{own, usual})
	}
	return all
}

func (t *timings) add(hosts []string, launch bench.Launch) {
	for host, timing := range t.of(hosts, launch) {
		t.byHost[host] = append(t.byHost[host], timing)
	}
}

// isSuspect reports whether a host was slow in every launch.
func (t *timings) isSuspect(host int) bool {
	return !slices.ContainsFunc(t.byHost[host], func(t timing) bool { return !t.isSlow() })
}

// isDecided reports whether there is no suspect, or noise can no longer explain one.
// The cleared hosts show how often a healthy host that is slow in a launch is slow in the next.
func (t *timings) isDecided() bool {
	spells, lasting, suspects := 10.0, 1.0, 0 // one in ten, until they show more
	for host, all := range t.byHost {
		if t.isSuspect(host) {
			suspects++
			continue
		}
		for i, next := range all[1:] {
			if all[i].isSlow() {
				if spells++; next.isSlow() {
					lasting++
				}
			}
		}
	}
	launches := len(t.byHost[0])
	return suspects == 0 || launches >= fewestLaunches && float64(len(t.byHost))*math.Pow(lasting/spells, float64(launches)) <= falseAlarm
}

func (t *timings) median(host int) timing {
	sorted := slices.SortedFunc(slices.Values(t.byHost[host]), func(a, b timing) int { return cmp.Compare(a.factor(), b.factor()) })
	return sorted[(len(sorted)-1)/2]
}

// factor is how much slower than its peers a suspect is, and 0 for other hosts.
func (t *timings) factor(host int) float64 {
	if !t.isSuspect(host) {
		return 0
	}
	return t.median(host).factor()
}

func (t *timings) fault(host int, name string) Fault {
	m := t.median(host)
	return Fault{Host: name, Unfit: m.factor() > muchSlower, Remedy: t.remedy, Finding: fmt.Sprintf(
		"the %s of %s is %.1f times slower than its peers' (%s ms against %s ms for %s, the median of %d launches)",
		t.name, name, m.factor(), units.Number(m.seconds*1e3, 3), units.Number(m.usual*1e3, 3), t.task, len(t.byHost[host]))}
}

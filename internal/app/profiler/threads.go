package profiler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"switchpoint/internal/tuning/profile"
)

// unseen says what each word of a rank's means.
var unseen = map[string]string{
	"runtime": "The OpenMP runtime has no OMPT, so no region, thread or page was seen. Build with clang, or run with LD_PRELOAD=libomp.so.5, LLVM's runtime.",
	"tool":    "OMPT was turned off or taken by another tool, so no region was seen. Unset OMP_TOOL and OMP_TOOL_LIBRARIES, and build without a sanitizer.",
	"targets": "The OpenMP runtime does not report target regions or their transfers. That of LLVM 19 does.",
}

// A site is a region's sums, with its threads' nanoseconds in all and at work.
type site struct {
	profile.Region
	team, busy int64
}

type siteKey struct {
	kind, object string
	address      uint64
}

// A threadReader adds up what the OMPT tool left.
type threadReader struct {
	sites   map[siteKey]site
	teams   []profile.Team
	missing []string
}

func (t *threadReader) parse(kind, rest string, rank int) (err error) {
	switch kind {
	case "region", "target":
		var s site
		var nanoseconds int64
		var address uint64
		if _, err = fmt.Sscan(rest, &s.Count, &nanoseconds, &s.team, &s.busy, &s.ToDevice, &s.FromDevice, &address, new(string)); err != nil {
			return err
		}
		key := siteKey{kind, strings.SplitN(rest, " ", 8)[7], address}
		sum := t.sites[key]
		t.sites[key] = site{profile.Region{
			Count: sum.Count + s.Count, Seconds: sum.Seconds + float64(nanoseconds)/1e9,
			ToDevice: sum.ToDevice + s.ToDevice, FromDevice: sum.FromDevice + s.FromDevice,
		}, sum.team + s.team, sum.busy + s.busy}
	case "threads":
		team := profile.Team{Rank: rank}
		_, err = fmt.Sscan(rest, &team.Threads, &team.CPUs, &team.Bound)
		t.teams = append(t.teams, team)
	case "domain":
		var d profile.Domain
		_, err = fmt.Sscan(rest, &d.Index, &d.Sightings, &d.Bytes)
		if d.Bytes <<= 10; len(t.teams) > 0 {
			t.teams[len(t.teams)-1].Domains = append(t.teams[len(t.teams)-1].Domains, d)
		}
	case "unseen":
		if !slices.Contains(t.missing, unseen[rest]) {
			t.missing = append(t.missing, unseen[rest])
		}
	}
	return err
}

// sum returns nil for a program without OpenMP.
func (t threadReader) sum(seconds float64, symbols symbols) *profile.OpenMP {
	if len(t.sites)+len(t.missing) == 0 {
		return nil
	}
	o := &profile.OpenMP{Regions: t.costliest("region", symbols), Targets: t.costliest("target", symbols), Teams: append([]profile.Team{}, t.teams...), Missing: append([]string{}, t.missing...)}
	slices.SortFunc(o.Teams, func(a, b profile.Team) int { return a.Rank - b.Rank })
	o.Findings = o.Diagnose(seconds)
	return o
}

func (t threadReader) costliest(kind string, symbols symbols) []profile.Region {
	const mostRegions = 50
	keys := slices.SortedFunc(maps.Keys(t.sites), func(a, b siteKey) int { return cmp.Compare(t.sites[b].Seconds, t.sites[a].Seconds) })
	regions := []profile.Region{}
	for _, key := range keys {
		s := t.sites[key]
		if s.team > 0 {
			s.Imbalance = max(1-float64(s.busy)/float64(s.team), 0)
		}
		if key.kind == kind && len(regions) < mostRegions {
			s.Name = symbols.source(key.object, key.address)
			regions = append(regions, s.Region)
		}
	}
	return regions
}

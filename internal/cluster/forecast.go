package cluster

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/tuning"
)

// A Forecast is where a launcher would put a command's ranks. It need not hold for a
// command that the launcher refuses.
type Forecast struct {
	Layout tuning.Layout
	// Affinity is what the command asks for in so many words, or brings about for certain.
	Affinity tuning.Affinity
	// Doubt says why the layout is not known. Layout then has only the counts that were asked for.
	Doubt error
}

func (f Forecast) String() string {
	if f.Affinity == (tuning.Affinity{}) {
		return f.Layout.String()
	}
	return f.Layout.String() + ", " + f.Affinity.String()
}

// ErrNoHosts is the doubt in a job whose nodes cannot be read.
var ErrNoHosts = errors.New("the job's nodes and their slots cannot be read from its environment")

// Unfollowed is the doubt about an option or a setting that may move ranks.
func Unfollowed(words ...string) error {
	return fmt.Errorf("the effect of %.200q on it is not known", strings.Join(words, " "))
}

// Count reads a number of ranks or nodes.
func Count(o Option) (int, error) {
	count, err := strconv.Atoi(o.Value)
	if err != nil || count < 1 || count > MaxRanks {
		return 0, Unfollowed(o.Words...)
	}
	return count, nil
}

// LayoutOf returns the layout of nodes with some counts of ranks. One node at most may hold fewer than the others.
func LayoutOf(counts []int) (layout tuning.Layout, err error) {
	counts = slices.DeleteFunc(slices.Clone(counts), func(count int) bool { return count == 0 })
	if len(counts) == 0 {
		return layout, errors.New("no rank would start")
	}
	slices.Sort(counts)
	for _, count := range counts {
		layout.Ranks, layout.PPN = layout.Ranks+count, count
	}
	if len(counts) > 1 && counts[1] < layout.PPN {
		return layout, fmt.Errorf("%d ranks lie unevenly on %d nodes, from %d to %d on each", layout.Ranks, len(counts), counts[0], layout.PPN)
	}
	return layout, nil
}

// Tally returns the forecast for runs of consecutive ranks, each on a host with as many slots.
func Tally(runs []Host) (f Forecast) {
	runs = Canonical(slices.DeleteFunc(slices.Clone(runs), func(run Host) bool { return run.Slots == 0 }))
	hosts := Merge(runs)
	if f.Layout, f.Doubt = LayoutOf(Slots(hosts)); f.Doubt == nil {
		f.Doubt = mayCoincide(hosts)
	}
	if f.Doubt == nil && f.Layout.IsNested() {
		f.Affinity.Mapping = tuning.Dealt
		if len(slices.CompactFunc(runs, func(a, b Host) bool { return a.Name == b.Name })) == len(hosts) {
			f.Affinity.Mapping = tuning.InBlocks
		}
	}
	return f
}

// mayCoincide finds two names that may be one host's, since no name is looked up.
func mayCoincide(hosts []Host) error {
	seen, addresses := map[string]string{}, 0
	for _, host := range hosts {
		if _, err := netip.ParseAddr(host.Name); err == nil {
			addresses++
			continue
		}
		short, _, _ := strings.Cut(host.Name, ".")
		if other, taken := seen[short]; taken {
			return fmt.Errorf("%s and %s may be one host", other, host.Name)
		}
		seen[short] = host.Name
	}
	if addresses > 0 && len(seen) > 0 {
		return errors.New("a host that is given by its address may be one of those that are named")
	}
	return nil
}

// Slots returns those of each host.
func Slots(hosts []Host) []int {
	slots := make([]int, len(hosts))
	for i, host := range hosts {
		slots[i] = host.Slots
	}
	return slots
}

// Sum adds counts up.
func Sum(counts []int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

// Deal returns how many ranks each node gets when they are dealt round those that still
// have room. It fails if there is too little.
func Deal(ranks int, room []int) (counts []int, fits bool) {
	counts = make([]int, len(room))
	open := make([]int, len(room))
	for i := range open {
		open[i] = i
	}
	for ranks > 0 {
		if open = slices.DeleteFunc(open, func(i int) bool { return counts[i] >= room[i] }); len(open) == 0 {
			return counts, false
		}
		for _, i := range open[:min(ranks, len(open))] {
			counts[i]++
			ranks--
		}
	}
	return counts, true
}

// Programs splits a launcher's arguments at the colons between programs.
func Programs(args []string) (programs [][]string) {
	for len(args) > 0 {
		end := slices.Index(args, ":")
		if end < 0 {
			return append(programs, args)
		}
		programs, args = append(programs, args[:end]), args[end+1:]
	}
	return programs
}

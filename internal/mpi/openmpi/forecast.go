package openmpi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

var (
	errPrograms = errors.New("the programs share their hosts in a way that is not known")
	errSlots    = errors.New("it depends on how many cores the hosts have: give each its slots, or add -N")
)

// A mapper places ranks as the round-robin and ppr mappers of 4.1 and 5.0 do.
type mapper struct {
	request
	isPRRTE bool
	env     []string
	job     cluster.CurrentJob
	// allocators are those of the build, if they are known.
	allocators []string
}

func (l Library) Forecast(args, env []string, job cluster.CurrentJob) (f cluster.Forecast) {
	r, doubt := l.read(args, env)
	var runs []cluster.Host
	if doubt == nil {
		runs, doubt = mapper{r, l.isPRRTE(), env, job, strings.Fields(l.description.Parameter(allocatorList))}.runs()
	}
	if doubt != nil {
		f = cluster.Forecast{Layout: tuning.Layout{PPN: r.perNode}, Doubt: doubt}
		for _, p := range r.programs {
			f.Layout.Ranks += p.ranks
		}
		return f
	}
	f = cluster.Tally(runs)
	switch {
	case f.Affinity.Mapping == "":
	case r.rankBy == "node", r.rankBy == "" && r.mapBy == "node" && r.perNode == 0:
		f.Affinity.Mapping = tuning.Dealt
	case r.rankBy != "" && r.rankBy != "slot", r.rankBy == "" && r.mapBy == "node":
		f.Affinity.Mapping = ""
	}
	f.Affinity.Binding = r.binding()
	return f
}

func (r request) binding() tuning.Binding {
	switch object, _, _ := strings.Cut(r.bindTo, ":"); {
	case object == "none":
		return tuning.Unbound
	case object == "hwthread" && r.coresPerRank > 1:
		return ""
	case r.coresPerRank > 1 || object == "socket" || object == "package" || object == "numa" || object == "l3cache":
		return tuning.ToCores
	case object == "core" || object == "hwthread":
		return tuning.ToCore
	}
	return ""
}

// runs returns how many ranks of each program each host gets.
func (m mapper) runs() (runs []cluster.Host, err error) {
	first, others := m.programs[0], m.programs[1:]
	if !slices.ContainsFunc(others, func(p program) bool { return p.hosts != nil || p.ranks == 0 }) && (first.ranks > 0 || len(others) == 0) {
		// Later programs go on where the first stopped, but on any host that mpirun knows of.
		hosts, err := m.hosts(first)
		if len(others) > 0 && err == nil {
			pool, _ := m.hosts(program{})
			if len(hosts) > 1 && (!m.fills() || m.oversubscribe) || first.hosts != nil && !slices.Equal(pool, cluster.Local()) {
				err = errPrograms
			}
		}
		for _, p := range others {
			first.ranks += p.ranks
		}
		if err != nil {
			return nil, err
		}
		return m.place(first.ranks, hosts)
	}
	for _, p := range m.programs {
		hosts, err := m.hosts(p)
		if err != nil {
			return nil, err
		}
		isUsed := func(h cluster.Host) bool {
			return slices.ContainsFunc(runs, func(run cluster.Host) bool { return run.Name == h.Name })
		}
		// Another program's --host may take the place of this one's hostfile.
		isFiltered := p.hostfile != "" && slices.ContainsFunc(m.programs, func(other program) bool { return other.hostfile == "" })
		if p.hosts == nil || p.ranks == 0 || isFiltered || len(hosts) > 1 && (!m.fills() || slices.ContainsFunc(hosts, isUsed)) {
			return nil, errPrograms
		}
		placed, err := m.place(p.ranks, hosts)
		if err != nil {
			return nil, err
		}
		runs = append(runs, placed...)
	}
	return runs, nil
}

func (m mapper) fills() bool { return m.perNode == 0 && m.mapBy != "node" }

// allocators are the components by which the launcher learns a job's nodes, in 4.1 and later.
var allocators = map[string][]string{cluster.GridEngine: {"gridengine"}, cluster.PBS: {"tm", "pbs"}, cluster.LSF: {"lsf"}}

// allocation returns the job's hosts. A build without the scheduler's component acts as if there were no job.
func (m mapper) allocation(p program) ([]cluster.Host, error) {
	job := m.job.Allocation()
	needed, isOptional := allocators[job.Scheduler]
	switch foreign := cluster.ForeignJob(m.env); {
	case foreign != "":
		return nil, cluster.Unfollowed(foreign)
	case isOptional && len(m.allocators) == 0 && p.hostfile == "":
		return nil, fmt.Errorf("it is not known whether this build follows %s: the next sweep finds that out", job.Scheduler)
	case !job.InJob, isOptional && len(m.allocators) > 0 && !slices.ContainsFunc(needed, func(name string) bool { return slices.Contains(m.allocators, name) }):
		return nil, nil
	}
	if pool := cluster.Merge(cluster.Canonical(m.job.Granted())); len(pool) > 0 {
		return pool, nil
	}
	return nil, cluster.ErrNoHosts
}

// hosts returns those that a program may use. Slots are 0 for as many as the host has cores.
func (m mapper) hosts(p program) ([]cluster.Host, error) {
	named := cluster.Merge(cluster.Canonical(p.hosts))
	pool, err := m.allocation(p)
	if err != nil {
		return nil, err
	} else if len(pool) > 0 && p.hostfile != "" && slices.EqualFunc(named, pool, func(a, b cluster.Host) bool { return a.Name == b.Name && max(a.Slots, 1) == b.Slots }) {
		return pool, nil // the job's own node file
	}
	if m.defaultHostfile != "" {
		listed, err := cluster.ListedHosts(m.defaultHostfile)
		if err != nil || len(listed) > 0 && len(pool) > 0 {
			return nil, cmp.Or(err, cluster.Unfollowed(m.defaultHostfile))
		}
		pool = append(pool, cluster.Merge(cluster.Canonical(listed))...)
	}
	switch {
	case len(named) == 0 && len(pool) == 0:
		return cluster.Local(), nil
	case len(named) == 0:
		return pool, nil
	case len(pool) == 0 || m.perNode > 0 || len(named) == 1 && p.ranks > 0:
		return named, nil
	}
	// Named hosts only choose among the others, and whose slots count depends on the release.
	slots := map[string]int{}
	for _, host := range pool {
		slots[host.Name] = host.Slots
	}
	for _, host := range named {
		if host.Slots != slots[host.Name] || host.Slots != named[0].Slots && !slices.Equal(named, pool) {
			return nil, errors.New("the named hosts have other slots in the job or the default hostfile: add -N")
		}
	}
	return named, nil
}

// place returns the hosts with as many slots as they get ranks. Without a count, ranks take all there is.
func (m mapper) place(ranks int, hosts []cluster.Host) ([]cluster.Host, error) {
	switch {
	case len(hosts) == 1 && ranks > 0:
		return []cluster.Host{{Name: hosts[0].Name, Slots: ranks}}, nil
	case m.obscure != nil:
		return nil, m.obscure
	case m.coresPerRank > 1 && m.perNode == 0 && (m.mapBy != "node" || ranks == 0):
		return nil, errors.New("it depends on how many ranks of several cores fit a host: use --map-by ppr:N:node:PE=M")
	}
	listed, err := m.share(ranks, hosts)
	// Whether mpirun's own host comes first depends on the release, and on where the hosts are from.
	if i := slices.IndexFunc(hosts, cluster.Host.IsLocal); i > 0 && err == nil {
		other, err := m.share(ranks, slices.Concat(hosts[i:i+1], hosts[:i], hosts[i+1:]))
		if err != nil || cluster.Tally(other).Layout != cluster.Tally(listed).Layout || cluster.Tally(other).Doubt != nil {
			return nil, cmp.Or(err, cluster.Tally(listed).Doubt, errors.New("it depends on whether this host is filled first: list it first"))
		}
	}
	return listed, err
}

func (m mapper) share(ranks int, hosts []cluster.Host) (shared []cluster.Host, err error) {
	slots := cluster.Slots(hosts)
	areAlike := slices.Min(slots) == slices.Max(slots)
	if m.perNode > 0 {
		slots = slices.Repeat([]int{m.perNode}, len(hosts))
	} else if i := slices.IndexFunc(hosts, cluster.Host.IsLocal); i >= 0 && slots[i] == 0 {
		if cores, areAll := cluster.LocalCores(m.env); areAll {
			slots[i] = cores
		}
	}
	if ranks == 0 && slices.Contains(slots, 0) {
		return nil, errSlots
	} else if ranks = cmp.Or(ranks, cluster.Sum(slots)); ranks > cluster.MaxRanks {
		return nil, fmt.Errorf("the limit is %d ranks", cluster.MaxRanks)
	}
	counts, _ := cluster.Deal(ranks, slices.Repeat([]int{ranks}, len(hosts)))
	switch {
	case len(hosts) == 1:
	case m.perNode > 0 || m.mapBy != "node":
		counts, err = m.fill(ranks, slots)
	case areAlike || counts[0] <= max(slices.Min(slots), 1):
	case ranks == cluster.Sum(slots) && !slices.Contains(slots, 0):
		counts = slots
	default:
		err = errors.New("ranks are dealt round hosts of unequal slots")
	}
	for i, count := range counts {
		shared = append(shared, cluster.Host{Name: hosts[i].Name, Slots: count})
	}
	return shared, err
}

// fill gives the hosts their ranks one after the other.
func (m mapper) fill(ranks int, slots []int) ([]int, error) {
	// 5.0 moves on to the next host when it runs out of cores to bind to, and never if it may oversubscribe.
	byCores := m.isPRRTE && m.perNode == 0 && m.mapBy != "slot" && m.bindTo != "none"
	if byCores && m.oversubscribe {
		return nil, errors.New("with oversubscription, Open MPI 5 may put all ranks on one host: add -N")
	}
	counts, left := make([]int, len(slots)), ranks
	for i, room := range slots {
		// Any host has room for one, and a launch fails if the last has none for the rest.
		if room == 0 && left > 1 && (i < len(slots)-1 || m.oversubscribe) {
			return nil, errSlots
		}
		counts[i] = min(cmp.Or(room, left), left)
		left -= counts[i]
	}
	switch {
	case left > 0 && m.perNode == 0 && !m.isPRRTE && slices.Min(slots) == slices.Max(slots) && ranks%len(slots) == 0:
		return slices.Repeat([]int{ranks / len(slots)}, len(slots)), nil
	case left > 0:
		return nil, fmt.Errorf("%d ranks are more than the hosts' %d slots", ranks, ranks-left)
	case byCores && !slices.Equal(counts, slots):
		// This machine's cores are the only evidence on the others'.
		if cores, _ := cluster.LocalCores(m.env); slices.Max(counts) > max(cores, 1) {
			return nil, errors.New("the hosts may have fewer cores than slots, and Open MPI 5 then moves on early: add -N")
		}
	}
	return counts, nil
}

package demand

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/serve/requests"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

const (
	day = 24 * time.Hour
	// askLimit is how long the accounting may take over one window.
	askLimit = time.Minute
	// A request for so many times the partition's nodes is a slip. Some may be down, or not in the hostfile.
	slipFactor = 4
)

// A Learner learns of one partition.
type Learner struct {
	Config    config.Config
	Published publish.Dir
	Env       []string
}

func (l Learner) partition() string { return string(l.Config.Partition) }

// Learn asks the scheduler if the partition is its own, and otherwise takes it to be some hosts.
// It cannot fail: what it cannot read is among the record's faults.
func (l Learner) Learn(ctx context.Context, hosts cluster.Shape) Record {
	if l.Config.Hostfile != "" || l.Config.Partition == config.Local {
		return l.learn(ctx, hosts, false)
	}
	scheduler := schedulers.For(l.Env)
	var partition cluster.Partition
	presence, err := scheduler.Ping(ctx)
	if err == nil {
		partition, err = scheduler.Partition(ctx, l.partition())
	}
	if err == nil {
		return l.LearnScheduled(ctx, partition.Shape)
	}
	r := Load(l.Published, l.partition())
	if !r.Scheduled {
		r = l.learn(ctx, hosts, false)
	}
	if presence != cluster.Absent {
		r.Faults = nil
		r.fault("%s was not asked what jobs run: %v.", scheduler.Name(), err)
	}
	return r
}

// LearnScheduled is Learn for a partition that the scheduler has described.
func (l Learner) LearnScheduled(ctx context.Context, partition cluster.Shape) Record {
	return l.learn(ctx, partition, true)
}

func (l Learner) learn(ctx context.Context, shape cluster.Shape, scheduled bool) Record {
	now := time.Now()
	r := Record{Format: Format, Nodes: shape.Nodes, Cores: shape.Cores, Sockets: shape.Sockets, Scheduled: scheduled}
	r.Learned = now.UTC().Truncate(time.Second)
	noted, err := l.Published.Requests(l.partition()).Read(now)
	if err != nil {
		r.fault("Not all that jobs asked for could be read: %v.", err)
	}
	asked := askedOf(noted, shape)
	if scheduled {
		usage, window, err := l.usage(ctx)
		if err != nil {
			r.fault("The accounting could not be read: %v.", err)
			// A database that is down for a night must not turn the plan around.
			if last := Load(l.Published, l.partition()); last.Source == Accounting && now.Sub(last.Learned) < requests.Window {
				r.Origin, r.Layouts, r.Guessed = last.Origin, last.Layouts, last.Guessed
				return r
			}
		}
		if isPrivate(usage, asked) {
			r.fault("The accounting shows only this user's jobs, so it was not used: let this account see all, as an operator does.")
		} else if r.Layouts, r.Guessed = accounted(usage, asked, shape); len(r.Layouts) > 0 {
			r.Source, r.Days = Accounting, int(window/day)
			return r
		}
	}
	var all []tuning.Demand
	for _, key := range slices.SortedFunc(maps.Keys(asked), allotment.compare) {
		all = append(all, asked[key]...)
	}
	if r.Source, r.Layouts = Ladder, bounded(all); len(all) > 0 {
		r.Source, r.Days = Requests, int(requests.Window/day)
	}
	return r
}

// usage falls back on one day, since a busy site's database may refuse two weeks, or take too long.
func (l Learner) usage(ctx context.Context) (usage []cluster.Usage, window time.Duration, err error) {
	for _, window = range []time.Duration{requests.Window, day} {
		limited, cancel := context.WithTimeout(ctx, askLimit)
		usage, err = schedulers.For(l.Env).Usage(limited, l.partition(), window)
		if cancel(); err == nil {
			break
		}
	}
	return usage, window, err
}

// isPrivate reports whether the accounting hides the jobs of other users, who are known to have run some.
func isPrivate(usage []cluster.Usage, asked map[allotment][]tuning.Demand) bool {
	me := os.Getuid()
	return me != 0 && len(usage) > 0 && !slices.ContainsFunc(usage, func(u cluster.Usage) bool { return u.User != me }) &&
		slices.ContainsFunc(slices.Collect(maps.Keys(asked)), func(a allotment) bool { return a.user != me })
}

// Keep stores a record, and lets jobs note their layouts from now on.
func (l Learner) Keep(r Record) error {
	folder := l.Published.Requests(l.partition())
	err := r.write(l.Published.DemandFile(l.partition()))
	if err == nil {
		err = cmp.Or(folder.Make(!l.isPersonal()), folder.Clear(time.Now()))
	}
	if err != nil {
		return fmt.Errorf("cannot keep track of what jobs run: %w", err)
	}
	return nil
}

// isPersonal reports whether the tunings lie in the user's own home, which no others should write to.
func (l Learner) isPersonal() bool {
	path, err := filepath.Rel(environ.Get(l.Env, "HOME"), string(l.Published))
	return err == nil && filepath.IsLocal(path)
}

// Refresh learns anew for the owner of the published directory, and keeps that. Others may
// see less of what ran, so they get what was kept, if there is any.
func (l Learner) Refresh(ctx context.Context, hosts cluster.Shape) Record {
	info, err := os.Stat(string(l.Published))
	isOwner := err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
	last := Load(l.Published, l.partition())
	if last.Nodes > 0 {
		if hosts = last.Shape(); !isOwner {
			return last
		}
	}
	r := l.Learn(ctx, hosts)
	// A name that was mistyped must leave nothing behind.
	if isOwner && (r.Scheduled || last.Nodes > 0) && ctx.Err() == nil {
		if err := l.Keep(r); err != nil {
			r.fault("%v.", err)
		}
	}
	return r
}

package place

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve"
	"switchpoint/internal/site"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

// A Launch is a command whose ranks are to be placed.
type Launch struct {
	// Request has read the command.
	Request serve.Request
	Command []string
	// Source's topology may be empty, for the job's or one switch.
	Source Source
	Costs  p2p.Costs
	// Home has the traffic of the request's application.
	Home site.Home
	// Folder keeps the files. Their names follow their contents, so none changes.
	Folder string
}

// Placed is a command that starts its ranks where a mapping says.
type Placed struct {
	Mapping
	Command   []string
	File      string
	variables []tuning.Variable
}

// Environment adds what the command needs.
func (s Placed) Environment(env []string) []string {
	for _, v := range s.variables {
		env = environ.Set(env, v.Name, v.Value)
	}
	return env
}

// Place keeps the command's hosts and its ranks per node, so that its tuning still fits.
func (l Launch) Place(ctx context.Context) (s Placed, err error) {
	launcher, hosts, layout, err := l.read(ctx)
	if err != nil {
		return s, err
	}
	run, err := l.Home.Traffic(l.Request.App, layout.Ranks)
	if err != nil {
		return s, err
	}
	machine, err := l.machine(ctx, cluster.Assign(hosts, layout))
	if err == nil {
		s.Mapping, err = Placer{Machine: machine, Costs: l.Costs}.Map(Traffic{run.Ranks, run.Traffic})
	}
	if err != nil {
		return s, err
	}
	bind := machine.Interior != nil
	s.File = filepath.Join(l.Folder, digest.Of([]string{l.Command[0], fmt.Sprint(bind, s.Placement)}))
	placed := launcher.Place(l.Command[1:], s.Placement, bind, s.File)
	s.Command, s.variables = slices.Concat(l.Command[:1], placed.Args), placed.Variables
	if err := os.MkdirAll(l.Folder, 0o755); err != nil {
		return s, err
	}
	return s, renameio.WriteFile(s.File, []byte(placed.FileText), 0o644)
}

// A narrower is a scheduler's launcher whose arguments may keep it to some of the job's hosts.
type narrower interface {
	Among(args []string, hosts []cluster.Host) []cluster.Host
}

func (l Launch) read(ctx context.Context) (launcher cluster.CommandLine, hosts []cluster.Host, layout tuning.Layout, err error) {
	r, scheduler := l.Request, schedulers.For(l.Request.Env)
	launcher, hosts, layout = schedulers.Launcher(l.Command[0]), cluster.Local(), r.JobLayout
	if r.Args == nil && (launcher == nil || !r.InJob) || slices.Contains(l.Command, ":") {
		return nil, nil, layout, errors.New("the command must be an mpirun, or an srun within a job, of one program")
	}
	if r.InJob {
		if hosts, err = scheduler.Hosts(ctx); err != nil {
			return nil, nil, layout, err
		}
	}
	if n, ok := launcher.(narrower); ok {
		hosts = n.Among(l.Command[1:], hosts)
	}
	if launcher == nil {
		library, err := libraries.Behind(ctx, r.Launcher, r.Env)
		if err != nil {
			return nil, nil, layout, err
		}
		if named := library.Hosts(r.Args); named != nil {
			hosts = named
		}
		own := library.Forecast(r.Args, r.Env, scheduler).Layout
		launcher, layout = library, tuning.Layout{Ranks: cmp.Or(own.Ranks, layout.Ranks), PPN: own.PPN}
	}
	if layout = cluster.Complete(layout, hosts); layout.Ranks < 1 || layout.PPN < 1 || layout.Nodes() > len(hosts) {
		return nil, nil, layout, errors.New("the command's layout is not clear: give the launcher its rank count, and its hosts with their slots")
	}
	return launcher, hosts, layout, nil
}

func (l Launch) machine(ctx context.Context, hosts []cluster.Host) (m topology.Machine, err error) {
	switch named := l.Source.Topology; {
	case named != "" && named != "slurm" && named != "allocation":
		if m, err = l.Source.wiring(ctx); err == nil {
			m, err = m.Only(hosts)
		}
	case l.Request.InJob:
		m, err = wiredByScheduler(ctx, schedulers.For(l.Request.Env), hosts)
	default:
		m = topology.Switched(hosts)
	}
	if err != nil {
		return m, err
	}
	return l.Source.withCores(ctx, m.Allocated())
}

package sweep

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/retry"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/store"
	"switchpoint/tuner"
)

// onlyProof is what stands behind a setting that this project has never run.
const onlyProof = "What is published has gained, and has passed the correctness program, on your own nodes."

// A Setup is what a sweep was started with. It is stored, for resuming.
type Setup struct {
	Plan tuner.Plan `json:"plan"`
	// Hosts are all that it was given. Its Machine has those that are fit for use.
	Hosts []cluster.Host `json:"hosts"`
	// Hostfile is where they were listed, if anywhere.
	Hostfile  string            `json:"hostfile,omitempty"`
	Mpirun    string            `json:"mpirun"`
	Mpicc     string            `json:"mpicc"`
	Inherited []tuning.Variable `json:"inherited"`
	Notes     []string          `json:"notes,omitempty"`
}

// A Prepared sweep has found its library and hosts, and measured nothing.
type Prepared struct {
	Setup
	Machine *Machine
	Nodes   []store.Node
}

// survey discovers a library and surveys hosts.
func (j Job) survey(ctx context.Context, setup Setup, scratch string) (Prepared, error) {
	c := j.Config
	machine := &Machine{
		Hosts: setup.Hosts, Env: jobenv.Disabled(j.Env), Scratch: scratch, StartLimit: time.Duration(c.LaunchTimeout), Log: j.Log,
		PerCall: j.isPerCall(),
	}
	if err := machine.Discover(ctx, j.Home, setup.Mpirun, setup.Mpicc); err != nil {
		return Prepared{}, err
	}
	library := machine.Library.Describe()
	if (c.Launcher == config.Srun || library.NoLauncher) && j.inAllocation() {
		machine.Steps, machine.Plugin = j.Scheduler().Launcher(), c.SrunMPI
	}
	if library.NoLauncher && machine.Steps == nil {
		return Prepared{}, usage.Mark(fmt.Errorf("%s has no mpirun that starts ranks, so it needs srun: sweep a Slurm partition with --partition", library.ID))
	}
	for _, host := range setup.Hosts {
		if _, unused := machine.Library.HostKeys().Write(host.Access); unused != nil {
			j.note(&setup.Notes, fmt.Sprintf("This library's launcher has no use for the hostfile's %s, as on %s.", strings.Join(unused, " and "), host.Name))
			break
		}
	}
	nodes, err := machine.Survey(ctx)
	p := Prepared{setup, machine, nodes}
	j.note(&p.Notes, machine.openingNotes()...)
	if library.Untested {
		j.note(&p.Notes, fmt.Sprintf("%s is untested: Switchpoint knows it only from its manual or its source. %s", library.ID, onlyProof))
	}
	return p, err
}

// note tells the user of something now, and keeps it for the sweep's result.
func (j Job) note(kept *[]string, notes ...string) {
	for _, note := range notes {
		if j.Log.Warn(note); !slices.Contains(*kept, note) {
			*kept = append(*kept, note)
		}
	}
}

// Prepare plans a new sweep.
func (j Job) Prepare(ctx context.Context, scratch string) (Prepared, error) {
	c := j.Config
	if slices.Contains(c.Ranks, 1) {
		return Prepared{}, ErrOneRank
	}
	hosts, err := j.hosts(ctx)
	if err != nil {
		return Prepared{}, err
	}
	p, err := j.survey(ctx, Setup{Hosts: hosts, Mpirun: c.Mpirun, Mpicc: c.Mpicc}, scratch)
	if err != nil {
		return Prepared{}, err
	}
	layouts, tooLarge, err := j.layouts(p.Machine)
	if err != nil {
		return Prepared{}, err
	}
	for _, ranks := range tooLarge {
		j.note(&p.Notes, fmt.Sprintf("Left out %d ranks, for which too few hosts are left.", ranks))
	}
	if c.Hostfile != "" {
		p.Hostfile, _ = filepath.Abs(string(c.Hostfile)) // it has just been read
	}
	p.Mpirun = p.Machine.Library.Describe().Launcher
	p.Inherited = p.Machine.Library.UserSettings(p.Machine.Env, nil)
	p.Plan = j.plan(layouts, p.Nodes[0].MemoryBytes, p.Machine.separateNodes())
	var notes []string
	// Only one program is known not to run threads of its own on the cores that its ranks leave idle.
	p.Plan.Knobs, notes = j.knobs(p.Machine.Library, p.Machine.knobs(), p.Inherited, j.App != "" && 2*layouts[0].PPN <= p.Machine.cores && p.Plan.Nodes > 0)
	j.note(&p.Notes, notes...)
	for _, node := range p.Nodes {
		p.Plan.NodeMemory = min(p.Plan.NodeMemory, node.MemoryBytes)
		if first := p.Nodes[0]; node.Processor != first.Processor || node.Cores != first.Cores {
			j.note(&p.Notes, fmt.Sprintf("%s differs from %s in processor or cores; a partition should hold like nodes.",
				node.Host, first.Host))
		}
	}
	return p, nil
}

// plan returns the job's plan for some layouts. Memory and nodes are as in tuner.Plan.
func (j Job) plan(layouts []tuning.Layout, memory int64, nodes int) tuner.Plan {
	c := j.Config
	plan := tuner.Plan{
		Layouts: layouts, Flexible: len(c.Ranks) == 0,
		Scope:  tuning.Scope{Collectives: c.Collectives, MinBytes: c.Sizes.Min, MaxBytes: c.Sizes.Max},
		Budget: time.Duration(c.Budget), NodeMemory: memory,
		MaxLoss: float64(c.MaxLoss), MaxEager: int(c.MaxEager), AllowLowerEager: c.AllowLowerEager, AssumeFarCores: c.AssumeFarCores,
		Reach: float64(c.Reach), Nodes: nodes, Extend: j.Extend, PerCall: j.isPerCall(),
		Exhaustive: j.Exhaustive, Shortlist: j.Shortlist, Deny: collectives.Denials(c.Deny), Seed: rand.Uint64(),
	}
	if j.Focus != nil {
		plan.Scope, plan.Focus, plan.Replay, plan.Riskiest = tuner.ScopeFor(j.Focus), j.Focus, j.Replay, j.Riskiest
	}
	return plan
}

// ErrOneRank refuses a layout that sends no message.
var ErrOneRank = usage.Mark(errors.New("one rank has nobody to talk to: give --ranks of 2 or more"))

// layouts returns those to measure, and the rank counts that needed hosts which were left out.
func (j Job) layouts(m *Machine) (layouts []tuning.Layout, tooLarge []int, err error) {
	shape, ranks := m.shape(), j.Config.Ranks
	if len(m.unfit()) > 0 {
		ranks = nil
		for _, count := range j.Config.Ranks {
			if shape.NodesFor([]int{count}, j.Config.PPN) <= shape.Nodes {
				ranks = append(ranks, count)
			} else {
				tooLarge = append(tooLarge, count)
			}
		}
		// One host says nothing of the network that was to be measured.
		if shape.Nodes < 2 || len(ranks) == 0 && len(tooLarge) > 0 {
			return nil, nil, m.tooFew()
		}
	}
	layouts, err = shape.Layouts(ranks, j.Config.PPN)
	return layouts, tooLarge, usage.Mark(err)
}

func (j Job) inAllocation() bool {
	return j.Config.Hostfile == "" && j.Config.Partition != config.Local && j.Scheduler().Allocation().InJob
}

// Insist repeats work whose error is marked by the package retry.
func (j Job) Insist(ctx context.Context, work func() error) error {
	return retry.Do(ctx, toolTries, func(text string) { j.Log.Warn(text) }, func(int) error { return work() })
}

func (j Job) hosts(ctx context.Context) (hosts []cluster.Host, err error) {
	switch {
	case j.inAllocation():
		err = j.Insist(ctx, func() error {
			hosts, err = j.Scheduler().Hosts(ctx)
			return retry.ToolFailure(err)
		})
		return hosts, err
	case j.Config.Hostfile == "":
		return cluster.Local(), nil
	}
	hosts, err = cluster.ReadHostfile(string(j.Config.Hostfile))
	return hosts, usage.Mark(err)
}

// Visit prepares a sweep, and does other work on its hosts instead.
func (j Job) Visit(ctx context.Context, work func(Prepared) error) error {
	if err := j.Home.Create(); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(j.Home.Work(), "look-")
	if err != nil {
		return site.WithRemedy(err)
	}
	defer os.RemoveAll(scratch)
	p, err := j.Prepare(ctx, scratch)
	if err == nil {
		err = work(p)
	}
	return site.WithRemedy(err)
}

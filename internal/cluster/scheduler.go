package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"switchpoint/internal/tuning"
)

// The schedulers' names.
const (
	Slurm      = "Slurm"
	GridEngine = "Grid Engine"
	PBS        = "PBS"
	LSF        = "LSF"
)

// A Scheduler is a batch system, as a process with some environment sees it.
type Scheduler interface {
	// Name is for messages.
	Name() string
	CurrentJob
	Inventory
	Queue
	Accounting
}

// CurrentJob tells of the job that a process runs in. Only Hosts starts a program.
type CurrentJob interface {
	Allocation() Allocation
	Task() Task
	// Hosts returns the job's nodes, with as many slots as they have tasks.
	Hosts(context.Context) ([]Host, error)
	// Granted is Hosts as a library's launcher reads them from the environment. It is nil if they cannot be.
	Granted() []Host
	// Launcher is nil where only the libraries' launchers start ranks.
	Launcher() StepLauncher
}

// An Inventory knows the cluster's nodes.
type Inventory interface {
	// Ping looks for the scheduler. Unless it answers, the error says what to check.
	Ping(context.Context) (Presence, error)
	Partition(ctx context.Context, name string) (Partition, error)
	// Idle returns a partition's free nodes, with a slot for each core. For "" it returns all partitions'.
	Idle(ctx context.Context, partition string) ([]Host, error)
	// Switches returns the network as lines of a topology.conf, or "" if it is not known.
	Switches(context.Context) (string, error)
}

// A Queue runs jobs. They are found by name, since a crash may lose a job's id.
type Queue interface {
	// Submit marks its error with retry.Passing only if the job cannot have been taken.
	Submit(ctx context.Context, request Request, script string) error
	// Find returns this user's newest job of a name, or the zero Job. Some schedulers forget a job as it ends.
	Find(ctx context.Context, name string) (Job, error)
	Cancel(ctx context.Context, name string) error
	// BatchCommand returns what Submit runs, up to the script.
	BatchCommand(Request) []string
	// InteractiveCommand returns one that waits for the nodes, and then runs a program in this folder.
	InteractiveCommand(request Request, ranks int, program []string) []string
}

// Accounting knows which jobs have run.
type Accounting interface {
	// Usage returns what a partition ran within a window before now, less Switchpoint's own
	// jobs and those of one rank. It is empty where the scheduler keeps no records.
	Usage(ctx context.Context, partition string, window time.Duration) ([]Usage, error)
}

// A Usage is what one user's like jobs, or steps of jobs, came to.
type Usage struct {
	User, Nodes int
	// Ranks is 0 where the scheduler did not start them. CPUs are then those that the
	// jobs asked for, and Parallel says that an mpirun is known to have run.
	Ranks, CPUs int
	Parallel    bool
	NodeHours   float64
}

// OwnPrefix starts the names of Switchpoint's jobs, and that of its benchmark.
const OwnPrefix = "switchpoint-"

// IsOwn reports whether a job or step of some name is Switchpoint's, and so no demand.
func IsOwn(name string) bool { return strings.HasPrefix(name, OwnPrefix) }

// An Allocation is what a job was given, as far as its environment says.
type Allocation struct {
	InJob           bool
	Name, Partition string
	// Scheduler is its name, and IsQueue says that it calls the partition a queue.
	Scheduler string
	IsQueue   bool
	Layout    tuning.Layout
	// Doubt says why the job's tasks have no layout, if they are known not to.
	Doubt error
}

// A Task is one of the processes that a job's step starts. A batch script is one too.
type Task struct {
	Layout tuning.Layout
	// Doubt is as an Allocation's.
	Doubt error
	// Step tells its step from all others, and Shared says that the step has other tasks.
	Step   []string
	Shared bool
	// Nodes is how many the step has. Node names this one among them, which runs NodeTasks of the tasks.
	Nodes, NodeTasks int
	Node             string
	// First is true of one task of the step.
	First bool
	// StartsRanks says that it may be an mpirun's daemon.
	StartsRanks bool
	// Heterogeneous jobs have parts that share ranks, but not a partition.
	Heterogeneous bool
}

// A Presence is what there is of a scheduler on this machine.
type Presence int

// The presences.
const (
	Absent Presence = iota // not installed, or not set up
	Silent
	Answering
)

// PingLimit keeps a sweep of a workstation from waiting for a cluster.
const PingLimit = 15 * time.Second

// A Partition is what one job can get. Its shape counts the nodes that are in
// service, each as small as the smallest.
type Partition struct {
	Shape
	// MaxTime is 0 where there is no limit.
	MaxTime time.Duration
	// Held is how many of the nodes the asking process's own job is on. No job that it waits for can have them alone.
	Held  int
	Terms Terms
}

// LimitTo keeps to the nodes that one job may have, if that is over 0. A wider partition has some to spare.
func (p *Partition) LimitTo(nodes int) {
	if nodes > 0 && nodes < p.Nodes {
		p.Nodes, p.Held = nodes, max(p.Held-(p.Nodes-nodes), 0)
	}
}

// Terms are how a partition's whole nodes are asked for, where each site names that itself.
type Terms struct {
	// Environment is a parallel environment, in which a node has so many Slots.
	Environment string
	Slots       int
	// Exclusive is the resource that keeps other jobs off, if there is one.
	Exclusive string
	// Caveat is what the user is to know of such a request.
	Caveat string
}

// Add counts in some nodes that are in service.
func (p *Partition) Add(nodes, sockets, cores int) {
	p.Nodes, p.Cores, p.Sockets = p.Nodes+nodes, min(cmp.Or(p.Cores, cores), cores), min(cmp.Or(p.Sockets, sockets), sockets)
}

// A Request asks for whole nodes.
type Request struct {
	Name, Partition           string
	Account, QOS, Reservation string
	Shape                     Shape
	Terms                     Terms
	Limit                     time.Duration
	// More are the site's own arguments. They beat all but the name.
	More []string
}

// Given returns the pairs of an option and its value that have a value.
func Given(pairs ...string) (args []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			args = append(args, pair...)
		}
	}
	return args
}

// ParseTime reads [[[days-]hours:]minutes:]seconds, and a word such as "infinite" as 0.
func ParseTime(text string) (total time.Duration) {
	units := []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}
	fields := strings.Split(strings.Replace(text, "-", ":", 1), ":")
	slices.Reverse(fields)
	for i, field := range fields[:min(len(fields), len(units))] {
		count, _ := strconv.Atoi(field)
		total += time.Duration(count) * units[i]
	}
	return total
}

// A Stage is how far a job has come.
type Stage int

// The stages. Nothing of a job runs in those before Waiting.
const (
	Stopped Stage = iota // cancelled, out of time, robbed of a node, or forgotten
	Failed               // through a fault of its own
	Succeeded
	Waiting
	Blocked  // waiting for something that may not come
	Hopeless // waiting for something that will not come
	Running
)

// A Job is what a scheduler says of one. State and Reason are in its own words.
type Job struct {
	ID            int
	Stage         Stage
	State, Reason string
}

// Ended reports whether nothing of the job will run any more.
func (j Job) Ended() bool { return j.Stage < Waiting }

func (j Job) String() string {
	switch {
	case j.ID == 0:
		return "the job is not in the queue"
	case j.Reason == "":
		return fmt.Sprintf("job %d is %s", j.ID, j.State)
	}
	return fmt.Sprintf("job %d is %s (%s)", j.ID, j.State, j.Reason)
}

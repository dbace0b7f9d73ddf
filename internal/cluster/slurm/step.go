package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

// harmless are the options of srun that move no task. An abbreviation is not among them.
var harmless = strings.Fields(`A account acctg-freq b begin bcast C constraint chdir D comment compress container contiguous d dependency
	deadline disable-status e error epilog export gpu-bind gpu-freq i input I immediate J job-name K kill-on-bad-exit
	k no-kill L licenses label mail-type mail-user mem mem-bind mem-per-cpu mpi msg-timeout multi-prog network nice o output
	open-mode overlap oversubscribe p partition preserve-env priority profile prolog propagate pty q qos quiet quit-on-interrupt
	reservation resv-ports send-libs signal slurmd-debug switches t time time-min task-epilog task-prolog unbuffered verbose W wait
	wait-all-nodes wckey x11 cpu-freq`)

// narrowing are those that leave a node room for fewer tasks than it has CPUs, by an amount that is not known here.
var narrowing = strings.Fields(`G gpus gpus-per-node gpus-per-task gres gres-flags cpus-per-gpu mem-per-gpu hint threads-per-core
	ntasks-per-core ntasks-per-socket`)

// A step is what srun is asked for. What is not asked is 0.
type step struct {
	tasks, nodes, perNode, cpusPerTask int
	// named counts the nodes of --nodelist.
	named                           int
	narrowed, exclusive, overcommit bool
	// exact steps leave room for others, and get the CPUs that others have left.
	exact    bool
	affinity tuning.Affinity
}

func (Srun) Forecast(args, env []string) cluster.Forecast {
	s := New(env)
	asked, err := s.readStep(args)
	var counts []int
	if err == nil && s.Allocation().InJob {
		counts, err = s.within(asked)
	} else if err == nil {
		counts, err = s.alone(asked)
	}
	f := cluster.Forecast{Affinity: asked.affinity, Doubt: err}
	if err == nil {
		if f.Layout, f.Doubt = cluster.LayoutOf(counts); f.Doubt != nil || !f.Layout.IsNested() {
			f.Affinity.Mapping = ""
		}
		return f
	}
	if f.Layout = (tuning.Layout{Ranks: cmp.Or(asked.tasks, asked.nodes*asked.perNode), PPN: asked.perNode}); asked.nodes > 0 {
		f.Layout.PPN = cmp.Or(asked.perNode, (asked.tasks+asked.nodes-1)/asked.nodes)
	}
	if asked.tasks+asked.nodes+asked.perNode == 0 {
		f.Layout = s.Allocation().Layout
	}
	return f
}

// readStep goes on after a doubt, so that the counts are there.
func (s Scheduler) readStep(args []string) (asked step, doubt error) {
	var options []cluster.Option
	for _, variable := range [][2]string{
		{"SLURM_DISTRIBUTION", "m"}, {"SLURM_CPU_BIND", "cpu-bind"}, {"SLURM_CPUS_PER_TASK", "c"}, {"SRUN_CPUS_PER_TASK", "c"},
		{"SLURM_HOSTFILE", "hostfile"}, {"SLURM_OVERCOMMIT", "overcommit"}, {"SLURM_HINT", "hint"}, {"SLURM_GPUS_PER_TASK", "gpus-per-task"},
		{"SLURM_NTASKS_PER_CORE", "ntasks-per-core"}, {"SLURM_NTASKS_PER_SOCKET", "ntasks-per-socket"},
		{"SLURM_THREADS_PER_CORE", "threads-per-core"}, {"SLURM_NTASKS_PER_GPU", "ntasks-per-gpu"},
	} {
		if value := s.get(variable[0]); value != "" {
			options = append(options, cluster.Option{Name: variable[1], Value: value, Words: []string{variable[0] + "=" + value}})
		}
	}
	given, program := parse(args)
	for _, o := range append(options, given...) {
		doubt = cmp.Or(doubt, asked.read(o))
	}
	if slices.Contains(program, ":") || s.get("SLURM_HET_SIZE") != "" {
		doubt = errHeterogeneous
	}
	if asked.affinity.Binding == tuning.ToCore && asked.cpusPerTask > 1 {
		asked.affinity.Binding = "" // two CPUs may be one core
	}
	return asked, doubt
}

func (s *step) read(o cluster.Option) (err error) {
	// Letters without values share a word with each other, and with the option after them.
	if word := o.Words[0]; strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") {
		letters := word[1 : len(word)-len(strings.TrimLeft(word[1:], bareLetters))]
		if s.overcommit = s.overcommit || strings.Contains(letters, "O"); strings.Contains(letters, "Z") {
			return cluster.Unfollowed(word)
		}
	}
	switch o.Name {
	case "":
	case "n", "ntasks":
		s.tasks, err = cluster.Count(o)
	case "N", "nodes":
		if least, most, _ := strings.Cut(o.Value, "-"); least == most {
			o.Value = least
		}
		s.nodes, err = cluster.Count(o)
	case "ntasks-per-node", "tasks-per-node":
		s.perNode, err = cluster.Count(o)
	case "c", "cpus-per-task":
		s.cpusPerTask, err = cluster.Count(o)
	case "w", "nodelist":
		names, bad := cluster.Expand(o.Value)
		if s.named = len(slices.Compact(slices.Sorted(slices.Values(names)))); bad != nil || s.named != len(names) {
			err = cluster.Unfollowed(o.Words...)
		}
	case "m", "distribution":
		nodes, _, _ := strings.Cut(o.Value, ":")
		mapping, known := map[string]tuning.Mapping{"*": "", "block": tuning.InBlocks, "cyclic": tuning.Dealt}[nodes]
		if s.affinity.Mapping = mapping; !known || strings.Contains(o.Value, ",") {
			err = cluster.Unfollowed(o.Words...)
		}
	case "cpu-bind", "cpu_bind":
		s.affinity.Binding = bindings[strings.TrimSuffix(o.Value[strings.LastIndex(o.Value, ",")+1:], "s")]
	case "overcommit":
		s.overcommit = true
	case "exclusive":
		s.exclusive, s.exact = o.Value == "", true
	case "exact":
		s.exact = true
	default:
		if slices.Contains(narrowing, o.Name) {
			s.narrowed = true
		} else if !slices.Contains(harmless, o.Name) {
			err = cluster.Unfollowed(o.Words...)
		}
	}
	return err
}

var bindings = map[string]tuning.Binding{
	"no": tuning.Unbound, "none": tuning.Unbound, "core": tuning.ToCore, "thread": tuning.ToCore, "socket": tuning.ToCores, "ldom": tuning.ToCores,
}

// alone returns the tasks on each node of an srun that makes its own job. The controller
// gives it whichever CPUs are free, so only counts that leave it no choice are known.
func (s Scheduler) alone(asked step) ([]int, error) {
	for _, variable := range []string{"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_NTASKS_PER_NODE"} {
		if s.get(variable) != "" {
			return nil, cluster.Unfollowed(variable + "=" + s.get(variable))
		}
	}
	nodes, tasks := asked.nodes, asked.tasks
	switch {
	case nodes > 0:
	case asked.perNode > 0 && tasks > 0:
		nodes = max((tasks+asked.perNode-1)/asked.perNode, asked.named)
	case tasks <= 1 || tasks == asked.named:
		nodes = max(asked.named, 1)
	default:
		return nil, errors.New("outside a job, Slurm chooses the nodes for srun: add --ntasks-per-node")
	}
	tasks = cmp.Or(tasks, nodes*max(asked.perNode, 1))
	counts, fits := cluster.Deal(min(tasks, cluster.MaxRanks+1), slices.Repeat([]int{cmp.Or(asked.perNode, tasks)}, nodes))
	isForced := nodes == 1 || tasks <= nodes+1 || asked.perNode > 0 && tasks >= nodes*asked.perNode-1
	switch {
	case !fits || tasks > cluster.MaxRanks || asked.named > nodes || asked.tasks == 0 && asked.perNode == 0 && asked.narrowed:
		return nil, errors.New("srun's counts of tasks and nodes do not settle it")
	case isForced || asked.exclusive && !asked.narrowed && s.spreads():
		return counts, nil
	}
	return nil, errors.New("outside a job, Slurm may fill srun's nodes unevenly: add an --ntasks-per-node that fills them all")
}

// within returns the tasks on each node of a job's step. It takes all of the job's nodes that it can, and evens them out.
func (s Scheduler) within(asked step) ([]int, error) {
	granted, cpus := perNode(s.get("SLURM_TASKS_PER_NODE")), perNode(s.get("SLURM_JOB_CPUS_PER_NODE"))
	if len(granted) == 0 || len(granted) != len(cpus) || cmp.Or(s.get("SLURM_JOB_NUM_NODES"), s.get("SLURM_NNODES")) != fmt.Sprint(len(cpus)) {
		return nil, cluster.ErrNoHosts
	}
	jobTasks, jobPerNode := s.number("SLURM_NTASKS"), s.number("SLURM_NTASKS_PER_NODE")
	nodes := cmp.Or(asked.nodes, asked.named, len(cpus))
	tasks := cmp.Or(asked.tasks, jobTasks, nodes*cmp.Or(asked.perNode, jobPerNode, 1))
	nodes = min(nodes, tasks)
	switch {
	case nodes > len(cpus) || tasks > cluster.MaxRanks || asked.named > 0 && asked.named != nodes,
		asked.tasks+jobTasks+asked.perNode+jobPerNode == 0 && asked.narrowed:
		return nil, errors.New("srun's counts of tasks and nodes do not settle it")
	// Releases differ in which of the counts gives way.
	case asked.perNode > 0 && ((tasks+asked.perNode-1)/asked.perNode != nodes || asked.tasks == 0 && tasks != nodes*asked.perNode):
		return nil, fmt.Errorf("%d tasks at %d per node do not fill %d node(s): give srun both -n and -N", tasks, asked.perNode, nodes)
	}
	even, _ := cluster.Deal(tasks, slices.Repeat([]int{tasks}, nodes))
	perTask := max(asked.cpusPerTask, 1)
	isBesideOthers := asked.exact && tasks < cluster.Sum(granted)
	switch limit := cmp.Or(asked.perNode, jobPerNode); {
	case isBesideOthers && nodes > 1 && asked.nodes+asked.named+asked.perNode == 0:
		return nil, errors.New("the step gets whichever of the job's CPUs are free: add -N")
	case nodes == 1 || tasks <= nodes+1:
		return even, nil
	case limit > 0 && tasks >= nodes*limit-1 && tasks <= nodes*limit && even[0]*perTask <= slices.Min(cpus):
		return even, nil
	case tasks == jobTasks && tasks == cluster.Sum(granted) && nodes == len(cpus) && asked.perNode == 0 && !asked.overcommit &&
		perTask == max(s.number("SLURM_CPUS_PER_TASK"), 1) && (perTask == 1 || slices.Min(cpus) == slices.Max(cpus)):
		return granted, nil
	case asked.narrowed || isBesideOthers || !s.spreads():
		return nil, errors.New("here Slurm may fill the step's nodes unevenly: add --ntasks-per-node")
	case even[0]*perTask <= slices.Min(cpus):
		return even, nil
	}
	if counts, fits := cluster.Deal(tasks, cpus); fits && nodes == len(cpus) && perTask == 1 && !asked.overcommit && asked.perNode == 0 {
		return counts, nil
	}
	return nil, errors.New("the step's tasks do not fit evenly on the job's CPUs")
}

func (s Scheduler) number(variable string) int {
	count, _ := cluster.Count(cluster.Option{Value: s.get(variable)}) // 0 if it is not set
	return count
}

var (
	selectParameters = regexp.MustCompile(`(?im)^[^#\n]*\bSelectTypeParameters\s*=\s*([^\s#]*)`)
	include          = regexp.MustCompile(`(?im)^\s*Include\s`)
)

// spreads reports whether the site is known to lack CR_Pack_Nodes, under which a step fills its nodes one by one.
func (s Scheduler) spreads() bool {
	text, err := cluster.Peek(cmp.Or(s.get("SLURM_CONF"), "/etc/slurm/slurm.conf"))
	found := selectParameters.FindAllStringSubmatch(text, -1)
	return err == nil && (found != nil || !include.MatchString(text)) &&
		!slices.ContainsFunc(found, func(match []string) bool { return strings.Contains(strings.ToLower(match[1]), "pack_nodes") })
}

package slurm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

// Srun is Slurm's cluster.StepLauncher.
type Srun struct{}

// RankVariable holds a task's rank.
const RankVariable = "SLURM_PROCID"

func (Srun) Name() string { return "srun" }

// These options of srun take no value, or one only after an equals sign. All others need one.
const bareLetters, gluedLetters = "EHOQVXZhlsuv", "IKk"

var bareOptions = strings.Fields(`bcast compress contiguous disable-status exact exclusive external-launcher get-user-env help hold
	immediate kill-on-bad-exit label multi-prog nice no-allocate no-kill oom-kill-step overcommit overlap oversubscribe preserve-env
	propagate pty quiet quit-on-interrupt reboot resv-ports send-libs spread-job test-only unbuffered usage use-min-nodes verbose version x11`)

// parse splits srun's arguments as getopt does.
func parse(args []string) (options []cluster.Option, program []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--" {
		word, from, option, needsValue := args[0], args, cluster.Option{}, false
		args = args[1:]
		if long, isLong := strings.CutPrefix(word, "--"); isLong {
			var joined bool
			option.Name, option.Value, joined = strings.Cut(long, "=")
			needsValue = !joined && !slices.Contains(bareOptions, option.Name)
		} else if rest := strings.TrimLeft(word[1:], bareLetters); rest != "" {
			option.Name, option.Value = rest[:1], rest[1:]
			needsValue = option.Value == "" && !strings.Contains(gluedLetters, option.Name)
		}
		if needsValue && len(args) > 0 {
			option.Value, args = args[0], args[1:]
		}
		option.Words = from[:len(from)-len(args)]
		options = append(options, option)
	}
	return options, args
}

// Program keeps a "--" before the program.
func (Srun) Program(args []string) []string {
	_, program := parse(args)
	return program
}

// Options has none for variables, since srun hands on its environment.
func (Srun) Options(layout tuning.Layout, _ []tuning.Variable) []string {
	switch tasks := fmt.Sprint("--ntasks=", layout.Ranks); {
	case layout.Ranks == 0:
		return nil
	case layout.PPN == 0:
		return []string{"--exact", tasks}
	default:
		return []string{tasks, fmt.Sprint("--nodes=", layout.Nodes()), fmt.Sprint("--ntasks-per-node=", layout.PPN)}
	}
}

// Resize only adds, as Place does: of two options the last counts.
func (s Srun) Resize(given []string, layout tuning.Layout, threads int) []string {
	return slices.Concat(given, s.Options(layout, nil), []string{fmt.Sprint("--cpus-per-task=", threads)})
}

// Among returns those of the job's hosts that --nodelist and --exclude leave.
func (Srun) Among(args []string, hosts []cluster.Host) []cluster.Host {
	options, _ := parse(args)
	for _, o := range options {
		if isList := o.Name == "w" || o.Name == "nodelist"; isList || o.Name == "x" || o.Name == "exclude" {
			names, _ := cluster.Expand(o.Value) // a list that cannot be read names none
			hosts = slices.DeleteFunc(slices.Clone(hosts), func(h cluster.Host) bool { return slices.Contains(names, h.Name) != isList })
		}
	}
	return hosts
}

// Place takes --nodelist out, which srun would read in place of the file.
func (Srun) Place(args []string, slots []cluster.Slot, _ bool, path string) cluster.Placed {
	options, program := parse(args)
	return cluster.Placed{
		Args:     slices.Concat(cluster.Without(options, "w", "nodelist"), []string{"--distribution=arbitrary"}, program),
		FileText: cluster.HostLines(slots), Variables: []tuning.Variable{{Name: "SLURM_HOSTFILE", Value: path}},
	}
}

func (Srun) Command(placement cluster.Placement, plugin string) []string {
	var names []string
	ranks, ppn := 0, placement.Hosts[0].Slots
	for _, host := range placement.Hosts {
		names, ranks = append(names, host.Name), ranks+host.Slots
	}
	command := []string{
		"srun", "--nodelist=" + strings.Join(names, ","), fmt.Sprint("--nodes=", len(names)), fmt.Sprint("--ntasks=", ranks),
		fmt.Sprint("--ntasks-per-node=", ppn), "--export=ALL", "--overlap", "--kill-on-bad-exit=1",
	}
	if ranks < ppn*len(names) {
		// Slurm would even the nodes out, where a layout fills them one by one.
		command = append(command, fmt.Sprint("--distribution=plane=", ppn))
	}
	if plugin != "" {
		command = append(command, "--mpi="+plugin)
	}
	if placement.Unbound || placement.Oversubscribed {
		command = append(command, "--cpu-bind=none", "--overcommit")
	}
	return command
}

func (s Srun) OnEach(ctx context.Context, env []string, hosts []cluster.Host, command ...string) ([]string, error) {
	placement := cluster.Placement{Hosts: cluster.Assign(hosts, tuning.Layout{Ranks: len(hosts), PPN: 1}), Unbound: true}
	command = slices.Concat(s.Command(placement, "none"), []string{"--label"}, command)
	output, err := proc.Output(ctx, env, command[0], command[1:]...)
	// srun cuts long lines into pieces, and mixes those of its tasks.
	printed := map[string]string{}
	for line := range strings.Lines(output) {
		task, piece, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		printed[task] += piece
	}
	return slices.Collect(maps.Values(printed)), err
}

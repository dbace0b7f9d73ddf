package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

// These options of srun take no value, or one only after an equals sign. All others need one.
const bareLetters, gluedLetters = "EHOQVXZhlsuv", "IKk"

var bareOptions = strings.Fields(`bcast compress contiguous disable-status exact exclusive external-launcher get-user-env help hold
	immediate kill-on-bad-exit label multi-prog nice no-allocate no-kill oom-kill-step overcommit overlap oversubscribe preserve-env
	propagate pty quiet quit-on-interrupt reboot resv-ports send-libs spread-job test-only unbuffered usage use-min-nodes verbose version x11`)

// parse splits srun's arguments as getopt does.
func parse(args []string) (options []cluster.Option, program []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--" {
		word, option, needsValue := args[0], cluster.Option{}, false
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
		options = append(options, option)
	}
	return options, args
}

// Program returns srun's arguments from the program on, or from a "--" before it.
func Program(args []string) []string {
	_, program := parse(args)
	return program
}

// StepLayout returns the layout that srun's arguments ask for within a job.
func StepLayout(args []string, job tuning.Layout) tuning.Layout {
	var ranks, nodes, ppn int
	options, _ := parse(args)
	for _, o := range options {
		count, _ := strconv.Atoi(o.Value) // a range of nodes is not known, and srun reports a bad count
		switch o.Name {
		case "n", "ntasks":
			ranks = count
		case "N", "nodes":
			nodes = count
		case "ntasks-per-node", "tasks-per-node":
			ppn = count
		}
	}
	if ranks+nodes+ppn == 0 {
		return job
	}
	step := tuning.Layout{Ranks: cmp.Or(ranks, nodes*ppn), PPN: ppn}
	if step.PPN == 0 && nodes > 0 {
		step.PPN = (step.Ranks + nodes - 1) / nodes
	}
	return step
}

// StepCommand returns the srun, up to the program, for a layout. One without ranks
// per node leaves the job's other cores to other steps.
func StepCommand(layout tuning.Layout) []string {
	if layout.PPN == 0 {
		return []string{"srun", "--exact", fmt.Sprint("--ntasks=", layout.Ranks)}
	}
	return []string{"srun", fmt.Sprint("--ntasks=", layout.Ranks), fmt.Sprint("--nodes=", layout.Nodes()), fmt.Sprint("--ntasks-per-node=", layout.PPN)}
}

// Place returns srun's arguments, and its variables, for ranks that go where a file of hosts says.
func Place(args []string, path string) ([]string, []tuning.Variable) {
	// Of two distributions the last counts.
	return slices.Insert(slices.Clone(args), len(args)-len(Program(args)), "--distribution=arbitrary"), []tuning.Variable{{Name: "SLURM_HOSTFILE", Value: path}}
}

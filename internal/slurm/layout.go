package launch

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"switchpoint/internal/tuning"
)

// JobLayout returns what Slurm's variables say of the current job's layout.
func JobLayout(getenv func(string) string) tuning.Layout {
	var layout tuning.Layout
	// A variable that is not set leaves its number unknown. A list such as
	// "32(x3),30" starts with the fullest node.
	_, _ = fmt.Sscanf(getenv("SLURM_NTASKS"), "%d", &layout.Ranks)
	if layout.Ranks > 0 {
		_, _ = fmt.Sscanf(cmp.Or(getenv("SLURM_NTASKS_PER_NODE"), getenv("SLURM_TASKS_PER_NODE")), "%d", &layout.PPN)
	}
	return layout
}

// StepLayout returns the layout that srun's arguments ask for within a job.
func StepLayout(args []string, job tuning.Layout) tuning.Layout {
	flags := pflag.NewFlagSet("srun", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	ranks, nodes, ppn := flags.IntP("ntasks", "n", 0, ""), flags.IntP("nodes", "N", 0, ""), flags.Int("ntasks-per-node", 0, "")
	if flags.Parse(args) != nil || *ranks+*nodes+*ppn == 0 {
		return job
	}
	step := tuning.Layout{Ranks: cmp.Or(*ranks, *nodes**ppn), PPN: *ppn}
	if step.PPN == 0 && *nodes > 0 {
		step.PPN = (step.Ranks + *nodes - 1) / *nodes
	}
	return step
}

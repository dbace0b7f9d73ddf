// Package schedulers is the registry of batch systems. Nothing else imports their packages.
package schedulers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/gridengine"
	"switchpoint/internal/cluster/lsf"
	"switchpoint/internal/cluster/pbs"
	"switchpoint/internal/cluster/slurm"
	"switchpoint/internal/sys/environ"
)

// variable names the scheduler, on a machine that has the commands of several.
const variable = "SWITCHPOINT_SCHEDULER"

// A kind has a variable that only its jobs have, and a command that only it has.
type kind struct {
	name, jobVariable, command string
	open                       func(env []string) cluster.Scheduler
}

// Slurm comes first, since it can imitate the others.
var kinds = []kind{
	{"slurm", "SLURM_JOB_ID", "sbatch", func(env []string) cluster.Scheduler { return slurm.New(env) }},
	{"gridengine", "PE_HOSTFILE", "qconf", func(env []string) cluster.Scheduler { return gridengine.New(env) }},
	{"pbs", "PBS_NODEFILE", "pbsnodes", func(env []string) cluster.Scheduler { return pbs.New(env) }},
	{"lsf", "LSB_MCPU_HOSTS", "bsub", func(env []string) cluster.Scheduler { return lsf.New(env) }},
}

// For returns the scheduler of an environment's job, or else the one that it names or that is installed. It may be none of these.
func For(env []string) cluster.Scheduler {
	for _, fits := range []func(kind) bool{
		func(k kind) bool { return environ.Get(env, k.jobVariable) != "" },
		func(k kind) bool { return environ.Get(env, variable) == k.name },
		func(k kind) bool { _, err := exec.LookPath(k.command); return err == nil },
	} {
		if i := slices.IndexFunc(kinds, fits); i >= 0 {
			return kinds[i].open(env)
		}
	}
	return kinds[0].open(env)
}

// Check refuses an environment that names an unknown scheduler.
func Check(env []string) error {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	if name := environ.Get(env, variable); name != "" && !slices.Contains(names, name) {
		return fmt.Errorf("%s is %q: choose from %v", variable, name, names)
	}
	return nil
}

var launchers = []cluster.StepLauncher{slurm.Srun{}}

// Launcher returns the scheduler's launcher that a program is, or nil.
func Launcher(program string) cluster.StepLauncher {
	for _, launcher := range launchers {
		if launcher.Name() == filepath.Base(program) {
			return launcher
		}
	}
	return nil
}

// RankVariables hold a task's rank under those launchers.
var RankVariables = []string{slurm.RankVariable}

// Package schedulers is the registry of batch systems. Nothing else imports their packages.
package schedulers

import (
	"path/filepath"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/slurm"
)

// For returns the scheduler that an environment points at. It may not be installed.
func For(env []string) cluster.Scheduler { return slurm.New(env) }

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

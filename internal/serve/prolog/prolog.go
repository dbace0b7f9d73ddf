// Package prolog tunes the tasks of jobs, from the scheduler's task prolog.
//
// The prolog runs once for each task, and ranks under different rules hang. A task
// whose prolog fails keeps the environment that it inherited, which is the same for
// all. So that is what all keep, unless every one has checked in and is waiting for
// the verdict: tasks with their node's leader, and leaders in a shared folder.
package prolog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

// Marker tells the prolog's settings from those that a user fetched.
const Marker = "SWITCHPOINT_PROLOG"

// patience is how long after its start a task may check in, and a leader waits for
// the others. So a task has its verdict at twice this age, long before configs/task-prolog kills it.
const patience = 8 * time.Second

// An answer is what all of a step's tasks do. The zero one changes nothing.
type answer struct {
	// Replace takes out an inherited tuning, and puts in this one, if any.
	Replace   bool
	Tuning    string
	Variables []tuning.Variable
	Files     []jobenv.File
	// Note says why a fault, or its GPUs, keep the step from its tuning.
	Note string
}

func untuned(fault error) answer {
	return answer{Replace: true, Note: fmt.Sprint("nothing applied: ", fault)}
}

func unchanged(fault error) answer {
	return answer{Note: fmt.Sprint("this step keeps the settings that it inherited: ", fault)}
}

// Change returns what to change in a task's environment. Steps of several nodes
// agree in a folder that those nodes share.
func Change(ctx context.Context, r serve.Request, folder string) jobenv.Change {
	task := schedulers.For(r.Env).Task()
	isTuned := environ.Get(r.Env, jobenv.TuningVariable) != ""
	switch {
	// A daemon's ranks must keep what mpirun has, like those that mpirun starts itself.
	case isTuned && environ.Get(r.Env, Marker) == "", task.StartsRanks, !isTuned && jobenv.IsDisabled(r.Env):
		return jobenv.Change{}
	// A heterogeneous step's parts cannot meet. Its batch script, on no nodes of a step, is alone.
	case task.Heterogeneous:
		return answer{Replace: task.Nodes == 0}.from(r.Env)
	}
	r.JobLayout, r.Doubt = task.Layout, task.Doubt
	decide := func() answer {
		settings, err := r.Settings()
		if errors.Is(err, publish.ErrDamaged) {
			fault := untuned(err)
			fault.Replace = isTuned
			return fault
		}
		a := answer{Replace: isTuned || err == nil, Tuning: settings.Tuning, Variables: settings.Variables, Files: settings.Files}
		if i := slices.IndexFunc(settings.Dropped, func(c jobenv.Conflict) bool { return c.GPUs != "" }); i >= 0 && task.Shared {
			a.Note = settings.Dropped[i].String()
		}
		return a
	}
	var agreed answer
	if task.Shared {
		ctx, cancel := context.WithTimeout(ctx, patience-proc.Age())
		defer cancel()
		agreed = agree(ctx, task, step(filepath.Join(folder, digest.Of(task.Step))), decide)
	} else {
		agreed = decide()
	}
	change := agreed.from(r.Env)
	if task.First {
		change.Note = agreed.Note
	}
	return change
}

func (a answer) from(env []string) jobenv.Change {
	switch {
	case !a.Replace:
		return jobenv.Change{}
	case a.Tuning == "":
		return jobenv.Diff(env, jobenv.Clean(env))
	}
	return jobenv.Diff(env, jobenv.Tuned(jobenv.Clean(env), a.Tuning, append(a.Variables, tuning.Variable{Name: Marker, Value: "1"})))
}

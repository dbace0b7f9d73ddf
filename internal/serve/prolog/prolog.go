// Package prolog tunes the tasks of jobs, from the scheduler's task prolog.
//
// The prolog runs once for each task, and ranks under different rules hang. So
// the first task of a step decides, and leaves its answer for the others.
package prolog

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/tuning"
)

// Marker tells the prolog's settings from those that a user fetched.
const Marker = "SWITCHPOINT_PROLOG"

// answerLife is far longer than a step takes to start.
const answerLife = time.Hour

type answer struct {
	Tuning    string
	Variables []tuning.Variable
}

// Change returns what to change in a task's environment. Answers are kept in a
// folder that all of the step's nodes share. After an error nothing may change.
func Change(r serve.Request, folder string) (jobenv.Change, error) {
	get := func(name string) string { return environ.Get(r.Env, name) }
	clean, task := jobenv.Clean(r.Env), schedulers.For(r.Env).Task()
	switch {
	// A daemon's ranks must keep what mpirun has, like those that mpirun starts itself.
	case get(jobenv.TuningVariable) != "" && get(Marker) == "", task.StartsRanks:
		return jobenv.Change{}, nil
	case jobenv.IsDisabled(r.Env), task.Heterogeneous:
		return jobenv.Diff(r.Env, clean), nil
	}
	r.JobLayout = task.Layout
	decide := func() answer {
		settings, _ := r.Settings() // where nothing fits, nothing is set
		return answer{settings.Tuning, settings.Variables}
	}
	var agreed answer
	var err error
	if task.Shared {
		agreed, err = agree(filepath.Join(folder, digest.Of(task.Step)), decide)
	} else {
		agreed = decide()
	}
	if err != nil {
		return jobenv.Change{}, err
	} else if agreed.Tuning == "" {
		return jobenv.Diff(r.Env, clean), nil
	}
	return jobenv.Diff(r.Env, jobenv.Tuned(clean, agreed.Tuning, append(agreed.Variables, tuning.Variable{Name: Marker, Value: "1"}))), nil
}

// agree returns the answer at path, putting its own there if it is the first.
func agree(path string, decide func() answer) (agreed answer, err error) {
	if err = jsonfile.Read(path, &agreed); errors.Is(err, fs.ErrNotExist) {
		if err = offer(path, decide()); err == nil {
			err = jsonfile.Read(path, &agreed)
		}
	}
	return agreed, err
}

// offer uses a hard link, which never replaces a file and is atomic on NFS too.
func offer(path string, own answer) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(json.NewEncoder(draft).Encode(own), draft.Close()); err != nil {
		return err
	}
	// If it fails for another reason than a rival's answer, reading will too.
	if os.Link(draft.Name(), path) == nil {
		forget(folder)
	}
	return nil
}

// forget removes old answers, as far as it can.
func forget(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > answerLife {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

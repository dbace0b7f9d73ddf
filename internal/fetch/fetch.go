// Package fetch answers users from the published directory alone. It starts no
// program and opens no database, so it is cheap enough for every job.
package fetch

import (
	"cmp"

	"switchpoint/collectives"
	"switchpoint/internal/apply"
	"switchpoint/internal/launch"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/known"
	"switchpoint/internal/publish"
	"switchpoint/internal/tuning"
)

// A Request says whose settings are wanted.
type Request struct {
	Published publish.Dir
	Partition string
	// Launcher is empty for the usual one.
	Launcher string
	Safety   collectives.Safety
	// Layout is what the user stated. It beats the command's, which beats the job's.
	Layout, JobLayout tuning.Layout
	InJob             bool
	// Args are the launcher's arguments, if the command is known.
	Args []string
	Env  []string
}

// Settings are a tuning as it applies to one user.
type Settings struct {
	Tuning         string           `json:"tuning"`
	Library        string           `json:"library"`
	Oversubscribed bool             `json:"oversubscribed"`
	Dropped        []apply.Conflict `json:"dropped"`
	// Env is the whole environment to run with.
	Env []string `json:"-"`
}

// Settings returns the fitting tuning. With an error, which says why none
// fits, they still hold the environment, cleared of any earlier tuning.
func (r Request) Settings() (Settings, error) {
	untuned := Settings{Dropped: []apply.Conflict{}, Env: apply.Clean(r.Env)}
	index, err := r.Published.IndexFor(r.Partition, cmp.Or(r.Launcher, "mpirun"))
	if err != nil {
		return untuned, err
	}
	library, err := known.Open(index.Library)
	if err != nil {
		return untuned, err
	}
	settings, err := r.settings(index, library, r.layout(library))
	if err != nil {
		return untuned, err
	}
	return settings, nil
}

func (r Request) settings(index mpi.Index, library mpi.Library, layout tuning.Layout) (Settings, error) {
	entry, groups, err := r.Published.Serve(index, layout, r.Safety)
	if err != nil {
		return Settings{}, err
	}
	clean := apply.Clean(r.Env)
	variables, dropped := apply.Reconcile(groups, library.UserSettings(clean, r.Args), entry.Inherited)
	return Settings{
		Tuning: entry.Tuning, Library: index.Library.ID, Oversubscribed: entry.Oversubscribed,
		Dropped: append([]apply.Conflict{}, dropped...), Env: apply.Tuned(clean, entry.Tuning, variables),
	}, nil
}

func (r Request) layout(library mpi.Library) tuning.Layout {
	var hosts []launch.Host
	if !r.InJob {
		hosts = launch.Local()
	}
	var command tuning.Layout
	if len(r.Args) > 0 {
		command = library.Layout(r.Args, hosts)
	}
	return tuning.Layout{
		Ranks: cmp.Or(r.Layout.Ranks, command.Ranks, r.JobLayout.Ranks),
		PPN:   cmp.Or(r.Layout.PPN, command.PPN, r.JobLayout.PPN),
	}
}

package serve

import (
	"cmp"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/serve/remote"
	"switchpoint/internal/serve/requests"
	"switchpoint/internal/tuning"
)

// Note tells later sweeps which layout a job has asked for, given its answer. It cannot
// fail, and waits for requests.Patience at most.
func (r Request) Note(answer Settings) {
	known := r.Layout
	// It takes a library to say how an mpirun's arguments change the job's layout.
	if len(r.Args) == 0 {
		known = tuning.Layout{Ranks: cmp.Or(known.Ranks, r.JobLayout.Ranks), PPN: cmp.Or(known.PPN, r.JobLayout.PPN)}
	}
	layout := cmp.Or(answer.asked, known)
	if !requests.IsWorthNoting(layout) || jobenv.IsDisabled(r.Env) || cluster.IsOwn(schedulers.For(r.Env).Allocation().Name) {
		return
	}
	requests.Briefly(func() {
		switch source := r.Published.(type) {
		case publish.Dir:
			source.Requests(r.Partition).Note(layout, time.Now())
		case *remote.Server:
			source.Note(r.Partition, layout)
		}
	})
}

// NoteTask is Note from a task's prolog, where one task speaks for its step.
func (r Request) NoteTask() {
	if task := schedulers.For(r.Env).Task(); task.First && !task.StartsRanks && !task.Heterogeneous {
		r.JobLayout = task.Layout
		r.Note(Settings{})
	}
}

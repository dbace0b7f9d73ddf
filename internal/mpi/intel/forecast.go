package intel

import (
	"cmp"
	"errors"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi/hydra"
	"switchpoint/internal/sys/environ"
)

// Forecast is Hydra's where Intel's manual agrees with it. Intel fills a host's cores unless it is
// told otherwise, and lets a scheduler's counts beat -ppn.
func (Library) Forecast(args, env []string, job cluster.CurrentJob) cluster.Forecast {
	r, doubt := hydra.Read(args, env)
	for _, variable := range []string{"I_MPI_PERHOST", "I_MPI_HYDRA_HOST_FILE", "I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "HYDRA_HOST_FILE"} {
		if value := environ.Get(env, variable); value != "" {
			doubt = cmp.Or(doubt, cluster.Unfollowed(variable+"="+value))
		}
	}
	hasCounts := !slices.ContainsFunc(r.Hosts, func(h cluster.Host) bool { return h.Slots == 0 })
	var isClear bool
	switch {
	case job.Allocation().InJob || cluster.ForeignJob(env) != "":
		isClear = r.From == "" && (r.PPN == 0 || !slices.ContainsFunc(job.Granted(), func(h cluster.Host) bool { return h.Slots != r.PPN }))
	case r.From == "host" && slices.Contains(args, ":"): // it is one program's
	case len(cluster.Merge(r.Hosts)) <= 1:
		isClear = r.Ranks > 0
	case r.From == "machinefile" || r.From == "machine":
		isClear = r.PPN == 0 && hasCounts
	default:
		isClear = r.PPN > 0 && len(cluster.Merge(r.Hosts)) == len(r.Hosts) && slices.Max(cluster.Slots(r.Hosts)) <= 1
	}
	if !isClear {
		doubt = cmp.Or(doubt, errors.New("the command leaves its ranks per node to Intel MPI"))
	}
	r.Binding = "" // Intel pins by variables of its own
	return r.Forecast(env, job, doubt)
}

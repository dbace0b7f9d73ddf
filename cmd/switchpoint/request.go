package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/remote"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
)

func (a *cli) partitionFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&a.config.Partition, "partition", "set of like nodes; within a job, the job's partition or queue")
}

// toolFlags adds the flags that say where, and with which library.
func (a *cli) toolFlags(cmd *cobra.Command) {
	a.partitionFlag(cmd)
	cmd.Flags().StringVar(&a.config.Mpirun, "mpirun", "", "launcher of the MPI library (default: mpirun on PATH)")
	cmd.Flags().StringVar(&a.config.Mpicc, "mpicc", "", "compiler of the MPI library (default: beside --mpirun, or on PATH)")
}

// selectors adds the flags that say which tuning a command is about.
func (a *cli) selectors(cmd *cobra.Command) {
	a.toolFlags(cmd)
	flags := cmd.Flags()
	flags.Var(&a.config.Ranks, "ranks", "number of ranks; sweep takes a list")
	flags.Var(&a.config.PPN, "ppn", "ranks per node; sweep takes a list")
	flags.Var(&a.config.Safety, "safety", "reproducible, strict or fast")
}

func (a *cli) perCallFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.config.PerCall, "per-call", false, "use the tuning that a preloaded library applies call by call")
}

// fetchFlags adds the selectors, and what else the commands that apply a tuning share.
func (a *cli) fetchFlags(cmd *cobra.Command) {
	a.selectors(cmd)
	cmd.Flags().Var(&a.appFlag, "app", "prefer this application's own tuning")
	cmd.Flags().StringVar(&a.config.Server, "server", "", "URL of a daemon to ask, instead of the published directory")
	cmd.Flags().StringVar(&a.tuningFlag, "tuning", "", "id of a published tuning (default: the current one)")
	cmd.Flags().Var(&a.onlyFlag, "only", "apply only the protocols, or those and one collective's rules")
}

// request returns the question that the selectors put. The configuration's ranks
// and ppn, and a partition's own launcher, are for sweeping and say nothing of this job.
func (a *cli) request(cmd *cobra.Command) (r serve.Request, err error) {
	job := a.allocation()
	r = serve.Request{
		Published: a.published, Partition: string(a.config.Partition), Launcher: a.site.Mpirun, Safety: a.safety(),
		JobLayout: job.Layout, InJob: job.InJob, Doubt: job.Doubt, Env: a.env, GPUs: cluster.GPUs(a.env),
		PerCall: a.config.PerCall && cmd.Flags().Lookup("per-call") != nil, App: string(a.appFlag), Apps: a.home.Published(), Tuning: a.tuningFlag, Only: a.onlyFlag, Deny: collectives.Denials(a.config.Deny),
	}
	if job.IsQueue && !a.namesPartition(cmd.Flags()) {
		r.Fallback = string(a.configured.Partition)
	}
	for _, selector := range []struct {
		flag   string
		counts config.Counts
		into   *int
	}{{"ranks", a.config.Ranks, &r.Layout.Ranks}, {"ppn", a.config.PPN, &r.Layout.PPN}} {
		if !cmd.Flags().Changed(selector.flag) {
			continue
		}
		if len(selector.counts) > 1 {
			return r, usage.Mark(errors.New("--" + selector.flag + " takes one number here; only sweep takes a list"))
		}
		*selector.into = selector.counts[0]
	}
	if a.config.Server != "" {
		r.Published, err = remote.New(cmd.Context(), a.config.Server, filepath.Join(config.Cache(a.getenv), "published"))
	}
	return r, usage.Mark(err)
}

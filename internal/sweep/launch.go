package sweep

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"switchpoint/bench"
	"switchpoint/internal/cluster"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// Launch implements tuner.Machine on real hosts.
func (m *Machine) Launch(ctx context.Context, request tuner.Request) (bench.Launch, error) {
	block := tuning.Block{Ranks: request.Layout.Ranks, PPN: request.Layout.PPN, Rules: request.Choices.Rules}
	deployment := m.Library.Deploy(request.Choices.Settings(), []tuning.Block{block})
	switch {
	case request.Blocks != nil:
		deployment = m.Library.Deploy(request.Choices.Settings(), request.Blocks)
	case request.Phase == tuner.Reach:
		deployment = m.Library.Canary(block)
	case request.Phase == tuner.Race || request.Phase == tuner.Confirm:
		deployment = m.Library.Racing(deployment)
	}
	// A folder of its own for each content, since NFS clients cache old files.
	lane := m.Scratch
	if request.FirstNode > 0 {
		lane = filepath.Join(lane, fmt.Sprint("from", request.FirstNode))
	}
	folder := filepath.Join(lane, digest.Of(deployment))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return bench.Launch{}, err
	}
	for _, file := range deployment.Files {
		if err := os.WriteFile(filepath.Join(folder, file.Name), []byte(jobenv.Place(file, folder)), 0o644); err != nil {
			return bench.Launch{}, err
		}
	}
	job := bench.Job{Folder: lane, Trials: request.Trials, Replay: request.Replay, StopAfter: request.StopAfter}
	// As a job would get them. A task prolog leaves that alone too.
	if variables := deployment.In(folder).Variables(); len(variables) > 0 {
		job.Env = jobenv.Tuned(environ.Set(m.Env, jobenv.DisableVariable, "0"), "sweep", variables)
	}
	hosts := cluster.Assign(m.Hosts[request.FirstNode:], request.Layout)
	return m.run(ctx, cluster.Placement{Hosts: hosts, Oversubscribed: request.Layout.PPN > m.cores}, job)
}

// separateNodes returns how many hosts layouts may share out among them: none, if any two share a machine.
func (m *Machine) separateNodes() int {
	kernels := map[string]bool{}
	for _, host := range m.Hosts {
		kernels[m.health.Ranks[host.Name].Kernel] = true
	}
	if len(kernels) < len(m.Hosts) {
		return 0
	}
	return len(m.Hosts)
}

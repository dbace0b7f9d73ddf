package slurm

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/retry"
)

// BatchCommand forbids requeueing, which would spend node-hours behind the back of their cap. The job
// gets the nodes' own limits: a service's are far too small, above all on the locked memory that RDMA needs.
func (Scheduler) BatchCommand(r cluster.Request) []string {
	return asking(r, "sbatch", "--no-requeue", "--export=ALL", "--propagate=NONE", "--chdir=/", "--output=/dev/null")
}

func (Scheduler) InteractiveCommand(r cluster.Request, ranks int, program []string) []string {
	return append(asking(r, "salloc", fmt.Sprint("--ntasks=", ranks)), program...)
}

func asking(r cluster.Request, program string, own ...string) []string {
	args := append([]string{
		program, "--partition=" + r.Partition, fmt.Sprint("--nodes=", r.Shape.Nodes), fmt.Sprint("--ntasks-per-node=", r.Shape.Cores),
		fmt.Sprint("--time=", int(r.Limit.Minutes())), "--exclusive", "--mem=0",
	}, own...)
	for _, option := range [][2]string{{"--account=", r.Account}, {"--qos=", r.QOS}, {"--reservation=", r.Reservation}} {
		if option[1] != "" {
			args = append(args, option[0]+option[1])
		}
	}
	return slices.Concat(args, r.More, []string{"--job-name=" + r.Name})
}

// notConnected is Slurm's word for a request that was never sent.
const notConnected = "Unable to contact slurm controller (connect failure)"

func (s Scheduler) Submit(ctx context.Context, request cluster.Request, script string) error {
	_, err := s.lines(ctx, append(s.BatchCommand(request), script)...)
	if err != nil && strings.Contains(err.Error(), notConnected) {
		return retry.Passing(fmt.Errorf("%w: %w", errNoController, err))
	}
	return cluster.Refused(err)
}

func (s Scheduler) Find(ctx context.Context, name string) (newest cluster.Job, err error) {
	lines, err := s.lines(ctx, "squeue", "--all", "--noheader", "--states=all", "--name="+name,
		fmt.Sprint("--user=", os.Getuid()), "--format=%A %T %r")
	for _, line := range lines {
		var job cluster.Job
		if _, err := fmt.Sscan(line, &job.ID, &job.State); err == nil && job.ID > newest.ID {
			job.Reason = strings.TrimPrefix(strings.Join(strings.Fields(line)[2:], " "), "None")
			job.Stage = stageOf(job.State, job.Reason)
			newest = job
		}
	}
	return newest, err
}

func (s Scheduler) Cancel(ctx context.Context, name string) error {
	_, err := s.lines(ctx, "scancel", "--name="+name, fmt.Sprint("--user=", os.Getuid()))
	return err
}

// lasting matches the reasons for waiting that do not pass by themselves.
var lasting = regexp.MustCompile(`^(PartitionTimeLimit|\w+NotAllowed|` +
	`DependencyNeverSatisfied|ReservationDeleted|\w*Max\w+Per(Job|Node)\w*|QOSMin\w+)$`)

// doubtful matches those that also come of drained nodes, or of accounting that has yet to reach the controller.
var doubtful = regexp.MustCompile(`^(Partition(NodeLimit|Config)|BadConstraints|Invalid\w+)$`)

func stageOf(state, reason string) cluster.Stage {
	switch state {
	case "PENDING":
		if lasting.MatchString(reason) {
			return cluster.Hopeless
		} else if doubtful.MatchString(reason) {
			return cluster.Blocked
		}
		return cluster.Waiting
	case "COMPLETED":
		return cluster.Succeeded
	case "FAILED", "OUT_OF_MEMORY":
		return cluster.Failed
	case "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE":
		return cluster.Stopped
	}
	return cluster.Running
}

package slurm

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/cluster"
)

// A Request asks for whole nodes.
type Request struct {
	// Name is how the job is found again, even if its id was never learned.
	Name, Partition           string
	Account, QOS, Reservation string
	Shape                     cluster.Shape
	Limit                     time.Duration
	// More are the site's own arguments. They beat all but the name.
	More []string
}

// Args returns sbatch's arguments. Slurm is not to requeue the job, because
// that would spend node-hours behind the back of their cap.
func (r Request) Args() []string {
	return r.args("--no-requeue", "--export=ALL", "--chdir=/", "--output=/dev/null")
}

// Salloc returns the command, up to the program, that waits for the nodes.
func (r Request) Salloc(ranks int) []string {
	return append([]string{"salloc"}, r.args(fmt.Sprint("--ntasks=", ranks))...)
}

func (r Request) args(own ...string) []string {
	args := append([]string{
		"--partition=" + r.Partition, fmt.Sprint("--nodes=", r.Shape.Nodes), fmt.Sprint("--ntasks-per-node=", r.Shape.Cores),
		fmt.Sprint("--time=", int(r.Limit.Minutes())), "--exclusive", "--mem=0",
	}, own...)
	for _, option := range [][2]string{{"--account=", r.Account}, {"--qos=", r.QOS}, {"--reservation=", r.Reservation}} {
		if option[1] != "" {
			args = append(args, option[0]+option[1])
		}
	}
	return slices.Concat(args, r.More, []string{"--job-name=" + r.Name})
}

// Submit queues a batch script.
func (c Client) Submit(ctx context.Context, request Request, script string) error {
	if _, err := c.lines(ctx, "sbatch", append(request.Args(), script)...); err != nil {
		return fmt.Errorf("the job was refused; check the partition's account, qos, reservation and sbatch_args: %w", err)
	}
	return nil
}

// A Job is what Slurm says of a job. One that Slurm has forgotten is the zero Job.
type Job struct {
	ID     int
	State  string
	Reason string
}

// Find returns our newest job of a name.
func (c Client) Find(ctx context.Context, name string) (newest Job, err error) {
	lines, err := c.lines(ctx, "squeue", "--all", "--noheader", "--states=all", "--name="+name, fmt.Sprint("--user=", os.Getuid()), "--format=%A %T %r")
	for _, line := range lines {
		var job Job
		if _, err := fmt.Sscan(line, &job.ID, &job.State); err == nil && job.ID > newest.ID {
			job.Reason = strings.TrimPrefix(strings.Join(strings.Fields(line)[2:], " "), "None")
			newest = job
		}
	}
	return newest, err
}

// Cancel ends our jobs of a name.
func (c Client) Cancel(ctx context.Context, name string) error {
	_, err := c.lines(ctx, "scancel", "--name="+name, fmt.Sprint("--user=", os.Getuid()))
	return err
}

// Waits reports whether the job is in the queue.
func (j Job) Waits() bool { return j.State == "PENDING" }

// Succeeded reports whether the job's script ran to a good end.
func (j Job) Succeeded() bool { return j.State == "COMPLETED" }

// Failed reports whether the job ended through a fault of its own.
func (j Job) Failed() bool { return j.State == "FAILED" || j.State == "OUT_OF_MEMORY" }

// Ended reports whether nothing of the job will run any more.
func (j Job) Ended() bool {
	return j.Succeeded() || j.Failed() || slices.Contains([]string{"", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE"}, j.State)
}

// lasting matches the reasons for waiting that do not pass by themselves.
var lasting = regexp.MustCompile(`^(Partition(NodeLimit|TimeLimit|Config)|BadConstraints|Invalid\w+|\w+NotAllowed|` +
	`DependencyNeverSatisfied|ReservationDeleted|\w*Max\w+Per(Job|Node)\w*|QOSMin\w+)$`)

// Hopeless reports whether the job can never start.
func (j Job) Hopeless() bool { return j.Waits() && lasting.MatchString(j.Reason) }

func (j Job) String() string {
	switch {
	case j.ID == 0:
		return "the job is not in Slurm"
	case j.Reason == "":
		return fmt.Sprintf("job %d is %s", j.ID, j.State)
	}
	return fmt.Sprintf("job %d is %s (%s)", j.ID, j.State, j.Reason)
}

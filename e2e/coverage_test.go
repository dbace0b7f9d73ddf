package e2e_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"switchpoint/internal/admin/doctor"
	"switchpoint/internal/cluster"
	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sweep/batch"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func (u *user) coverage(args ...string) demand.Coverage {
	u.Helper()
	return decode[demand.Coverage](u, u.command(append([]string{program, "coverage", "--json", "--partition", u.partition}, args...)...))
}

// demanded returns a coverage's layouts in order, as in "4x2 8x4".
func demanded(c demand.Coverage) string {
	var all []string
	for _, l := range slices.SortedFunc(slices.Values(c.Layouts), func(a, b demand.Layout) int { return a.Compare(b.Layout) }) {
		all = append(all, fmt.Sprintf("%dx%d", l.Ranks, l.PPN))
	}
	return strings.Join(all, " ")
}

// askUntilNoted repeats a request, since a busy machine may drop its note.
func (u *user) askUntilNoted(layout string, ask func()) {
	u.Helper()
	u.eventually(layout+" is noted", func() bool {
		ask()
		c := u.coverage()
		return c.Demand.Source == demand.Requests && slices.Contains(strings.Fields(demanded(c)), layout)
	})
}

func (u *user) plannedDemand(id string) []tuning.Demand {
	u.Helper()
	history, err := site.Home(u.home).Open(u.Context())
	if err != nil {
		u.Fatal(err)
	}
	defer history.Close()
	var setup sweep.Setup
	if stored, err := history.Setup(u.Context(), id); err != nil || json.Unmarshal(stored, &setup) != nil {
		u.Fatal("cannot read the plan:", err)
	}
	return setup.Plan.Demand
}

func TestCoverageOfWhatJobsAskFor(t *testing.T) {
	testbed.NeedRoot(t)
	u := newUser(t, testbed.OpenMPI4(t))
	if c := u.coverage(); c.Share != 0 || c.Demand.Source != demand.Ladder || !strings.Contains(c.Notes[0], "switchpoint sweep") {
		t.Errorf("before any sweep: %+v", c)
	}
	u.publish(switchingResult(4, "tree"), tuning.Result{Layout: tuning.Layout{Ranks: 2, PPN: 1}})
	learner := demand.Learner{Config: config.Default(), Published: site.Home(u.home).Published(), Env: u.env}
	if err := learner.Keep(learner.Learn(t.Context(), cluster.Shape{Nodes: 2, Cores: 4})); err != nil {
		t.Fatal(err)
	}
	if c := u.coverage(); c.Demand.Source != demand.Ladder || demanded(c) != "2x1 2x2 3x3 4x4 8x4" || c.NodeHours != 5 {
		t.Errorf("with no demand: %+v", c)
	}

	other, s := u.colleague(), u.serve()
	other.expect(0, other.command("env", "SWITCHPOINT_DISABLE=1", program, "env", "--ranks", "5"))
	u.askUntilNoted("4x4", func() { other.expect(0, other.switchpoint("env", "--ranks", "4", "--ppn", "4")) })
	u.askUntilNoted("2x1", func() { s.get(200, "/v1/env?ranks=2&ppn=1") })
	u.askUntilNoted("24x4", func() { u.expect(0, u.switchpoint("env", "--server", "http://"+s.address, "--ranks", "24")) })
	u.askUntilNoted("3x3", func() {
		u.expect(0, u.command(program, "run", "--", u.library.Mpirun, "--oversubscribe", "-n", "3", "true"))
	})

	c := u.coverage("--safety", "fast")
	states := map[int]tuning.State{}
	for _, l := range c.Layouts {
		if states[l.Ranks] = l.State; l.Served != (l.Basis != tuning.NoBasis) {
			t.Errorf("%+v", l)
		}
	}
	if demanded(c) != "2x1 3x3 4x4 24x4" || states[4] != tuning.Tuned || states[2] != tuning.DefaultBest || states[24] != tuning.NotMeasured ||
		c.TunedShare <= 0 || c.Share <= c.TunedShare || c.Shortfall == nil || c.Shortfall.NeededNodes != 3 {
		t.Errorf("%+v", c)
	}
	c = u.coverage()
	status := decode[[]site.Status](other, other.command(program, "status", "--json"))
	if status[0].Coverage != c.Shares || u.report().Coverage.Shares != c.Shares || other.coverage().Shares != c.Shares {
		t.Errorf("status has %+v, and coverage %+v", status, c.Shares)
	}
	if got := s.get(200, "/metrics"); !strings.Contains(got, fmt.Sprintf(`switchpoint_coverage_ratio{library=%q,partition="local"} %g`, c.Library, c.Share)) {
		t.Error(got)
	}
	if got := s.get(200, "/"); !strings.Contains(got, "not measured") {
		t.Error(got)
	}
	t.Log(u.expect(0, u.command(program, "coverage", "--safety", "fast")), u.expect(0, u.command(program, "status")))

	notes := string(learner.Published.Requests(config.Local))
	if err := syscall.Mkfifo(filepath.Join(notes, "pipe"), 0o644); err != nil {
		t.Fatal(err)
	}
	s.get(404, "/v1/files/.demand/local/requests/pipe")

	// A job gets the same when it cannot leave its note.
	ask := []string{program, "env", "--mpirun", u.library.Mpirun, "--safety", "fast", "--ranks", "4", "--require"}
	want := u.expect(0, u.command(ask...))
	for _, options := range []string{"ro", "nr_inodes=1"} {
		p := u.command(append([]string{"unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o ` + options + ` none "$0"; exec "$@"`, notes}, ask...)...)
		if got := u.expect(0, p); got != want || p.stderr.String() != "" {
			t.Errorf("%s: %s%s", options, got, &p.stderr)
		}
	}
}

func TestCoverageFromSlurmsAccounting(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := userOf(t, testbed.OpenMPI4(t), testbed.NewAccountingCluster(t))
	u.configure("max_nodes = 1\ncollectives = 'bcast'\nsizes = '8:1KiB'\nbudget = '30s'")
	e := decode[batch.Estimate](u, u.command(program, "sweep", "--partition", "batch", "--dry-run", "--json"))
	if e.Demand.Source != demand.Ladder || e.Demand.Sockets != 2 || len(e.Notes) != 1 || !strings.Contains(e.Notes[0], "max_nodes = 2") {
		t.Errorf("with no jobs: %+v", e)
	}
	var jobs []*process
	for _, job := range [][]string{
		{"-N3", "--ntasks-per-node=2", "--wrap", "srun sleep 2; srun -N1 -n1 sleep 1"},
		{"-N2", "-n8", "--job-name=a|b\n9|0|4||16|16|999|Unknown|c", "--wrap", "mpirun sleep 2"},
		{"-N1", "-n1", "-c4", "--wrap", "sleep 2"},
		{"-N2", "-n2", "--job-name=switchpoint-compare", "--wrap", "srun sleep 2"},
		{"-N2", "-n4", "--partition=debug", "--wrap", "srun sleep 2"},
	} {
		jobs = append(jobs, u.start(u.command(append([]string{"sbatch", "--wait", "--output=/dev/null"}, job...)...)))
	}
	for _, job := range jobs {
		u.expect(0, job)
	}
	var c demand.Coverage
	u.eventually("the jobs are accounted for", func() bool { c = u.coverage(); return demanded(c) == "6x2 8x4" })
	if c.Demand.Source != demand.Accounting || c.NodeHours < 9.9/3600 || c.Shortfall.NodeHours < 5.9/3600 || c.Shortfall.NodeHours >= c.NodeHours {
		t.Errorf("%+v", c)
	}
	findings := decode[[]doctor.Finding](u, u.command(program, "doctor", "--partition", "batch", "--json"))
	if !slices.Contains(findings, doctor.Finding{Check: "reach", Status: doctor.Warning, Detail: c.Shortfall.Text}) {
		t.Errorf("%+v", findings)
	}

	// A job that is stopped goes on with the demand that it began with.
	running := u.start(u.command(program, "sweep", "--partition", "batch"))
	u.awaitLaunches(1)
	u.expect(0, u.command("scancel", "--partition=batch"))
	u.expectError(1, running, c.Shortfall.Text)
	u.expect(0, u.command("srun", "-N4", "-n12", "sleep", "2"))
	tuned := decode[tuning.Tuning](u, u.command(program, "sweep", "--partition", "batch", "--resume", "--json"))
	planned := u.plannedDemand(tuned.ID)
	if len(planned) != 2 || math.Abs(planned[0].NodeHours+planned[1].NodeHours-c.NodeHours) > 1e-9 ||
		!slices.Contains(tuned.Results[0].Notes, c.Shortfall.Text) {
		t.Errorf("the plan had %v, and the notes are %q", planned, tuned.Results[0].Notes)
	}
	if got := demanded(u.coverage()); got != "6x2 8x4 12x3" {
		t.Errorf("after the sweep: %s", got)
	}
}

func TestCoverageFromTheCompletionLogAndTheProlog(t *testing.T) {
	u, bed := newClusterUser(t, testbed.OpenMPI4(t))
	if err := os.Mkdir(string(site.Home(u.home).Published()), 0o755); err != nil {
		t.Fatal(err)
	}
	if c := u.coverage(); c.Demand.Source != demand.Ladder || len(c.Notes) != 1 {
		t.Errorf("with no jobs: %+v", c)
	}
	// The log knows only of 8 CPUs, and the prolog that they ran 4 tasks.
	other := u.colleague()
	u.eventually("the job is logged and noted", func() bool {
		other.expect(0, other.command("srun", "-N2", "-n4", "-c2", "sleep", "1"))
		c := u.coverage()
		return c.Demand.Source == demand.Accounting && demanded(c) == "4x2"
	})
	u.expect(0, u.command("env", "SWITCHPOINT_DISABLE=1", "srun", "-N3", "-n12", "sleep", "1"))
	u.eventually("a job with no note is logged", func() bool { return demanded(u.coverage()) == "4x2 12x4" })

	// This Slurm keeps no records at all.
	conf, err := os.ReadFile(filepath.Join(filepath.Dir(bed.TaskProlog), "slurm.conf"))
	if err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "SLURM_CONF="+u.write("slurm.conf", strings.ReplaceAll(string(conf), "JobComp", "#")))
	if c := u.coverage(); c.Demand.Source != demand.Requests || demanded(c) != "4x2" || len(c.Notes) != 1 {
		t.Errorf("with no records: %+v", c)
	}
}

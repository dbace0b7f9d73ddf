package e2e_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/app"
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/place"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/site"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// slots returns the lines in which halo's ranks said where they were, by rank.
func slots(output string) []string {
	lines := regexp.MustCompile(`rank \d=.*`).FindAllString(output, -1)
	slices.Sort(lines)
	return lines
}

func hostsOf(output string) (hosts []string) {
	for _, line := range slots(output) {
		hosts = append(hosts, strings.Fields(line)[1][len("0="):])
	}
	return hosts
}

// expectPlaced checks that ranks 2 apart, which are halo's partners, share a host as the file says.
func (u *user) expectPlaced(output string) {
	u.Helper()
	hosts := hostsOf(output)
	if len(hosts) != 4 || hosts[0] != hosts[2] || hosts[1] != hosts[3] || hosts[0] == hosts[1] {
		u.Errorf("the ranks are on %v:\n%s", hosts, output)
	}
}

func TestRanksRunWhereTheyArePlaced(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		hostfile := u.onHosts(2, "none")
		halo := []string{u.build(library.Mpicc, "halo.c"), "3", "1000", "2"}
		command := slices.Concat([]string{"--", library.Mpirun, "--hostfile", hostfile, "--map-by", "slot", "-n", "4"}, halo)
		placed := func(flags ...string) *process {
			return u.command(slices.Concat([]string{program, "run", "--app", "it's", "--place"}, flags, command)...)
		}
		u.expectError(0, placed(), "the ranks are not placed: there is no profile")
		if hosts := hostsOf(u.expect(0, u.app(append([]string{"profile", "--name", "it's"}, command...)...))); hosts[0] != hosts[1] {
			t.Fatalf("the ranks are on %v to begin with", hosts)
		}
		u.expectPlaced(u.expect(0, placed()))

		rankfile := filepath.Join(t.TempDir(), "ranks")
		u.expect(0, u.command(program, "place", "map", "--app", "it's", "--topology", "hosts:"+hostfile, "--rankfile", rankfile))
		want, _ := os.ReadFile(rankfile)
		if got := u.expect(0, placed("--node", "local")); !slices.Equal(slots(got), slots(string(want))) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestPlacingOnThisMachineAlone(t *testing.T) {
	testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		command := []string{"--", library.Mpirun, "-n", "2", u.build(library.Mpicc, "halo.c"), "3", "1000", "1"}
		u.expect(0, u.app(append([]string{"profile", "--name", "halo"}, command...)...))
		for _, flags := range [][]string{nil, {"--node", "local"}} {
			placed := u.command(slices.Concat([]string{program, "run", "--app", "halo", "--place"}, flags, command)...)
			if hosts := hostsOf(u.expect(0, placed)); len(hosts) != 2 || !strings.Contains(placed.stderr.String(), "ranks placed") {
				t.Error(hosts, &placed.stderr)
			}
		}
	})
}

func TestPlacingUnderHydra(t *testing.T) {
	u := newUser(t, testbed.MPICH4(t))
	u.onHosts(2, "none")
	command := []string{"--", u.library.Mpirun, "-hosts", "h1,h2", "-ppn", "2", "-n", "4", u.build(u.library.Mpicc, "halo.c"), "3", "1000", "2"}
	u.expect(0, u.app(append([]string{"profile", "--name", "halo"}, command...)...))
	u.expectPlaced(u.expect(0, u.command(append([]string{program, "run", "--app", "halo", "--place"}, command...)...)))
}

func TestPlacingUnderSlurm(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.OpenMPI4(t))
	halo := u.build(u.library.Mpicc, "halo.c") + " 3 1000 2"
	u.batch("switchpoint app profile --name halo -- srun --mpi=pmix " + halo)
	for _, launcher := range []string{"srun --mpi=pmix", "srun --mpi=pmix -N2 -n4 -m block", "mpirun --bind-to none"} {
		u.expectPlaced(u.batch("switchpoint run --app halo --place -- " + launcher + " " + halo))
	}
	if got := u.batch("switchpoint place map --app halo"); !regexp.MustCompile(`n[12] +0 2\n`).MatchString(got) {
		t.Error(got)
	}
	if site.Home(u.home).HasHistory() {
		t.Error("a job opened the history")
	}
	u.eventually("the nodes are free", func() bool { return u.expect(0, u.command("squeue", "-h")) == "" })
	d := decode[place.Division](u, u.command(program, "place", "jobs", "--json", "--topology", "slurm", "--partition", "batch", "8", "3"))
	if got := u.expect(0, u.command("srun", "--nodelist="+d.Jobs[0].Nodelist, "hostname")); len(strings.Fields(got)) != 2 {
		t.Errorf("%+v runs on %s", d.Jobs[0], got)
	}
}

func TestPredicting(t *testing.T) {
	testbed.Need(t, "smpicc")
	u := newUser(t, testbed.OpenMPI4(t))
	halo, trace := u.build("smpicc", "halo.c"), filepath.Join(u.home, "trace")
	predict := func(args ...string) *process {
		return u.app(append([]string{"predict", "--json", "--bandwidth", "1MB", "--latency", "1us"}, args...)...)
	}
	expect := func(seconds float64, args ...string) {
		t.Helper()
		if f := decode[app.Forecast](u, predict(args...)); f.Basis != "simulated" || math.Abs(f.Runs[0].Seconds/seconds-1) > 0.1 {
			t.Errorf("%v: got %+v, want %g s", args, f, seconds)
		}
	}
	// Both ranks of a node send 3 times 500 kB off it. Were the argument split, the stride would be 1.
	expect(3, "--ranks", "4", "--ppn", "2", "--record", trace, "--", halo, "3", "500000 1", "2")
	expect(3, "--trace", trace, "--ppn", "2")
	expect(1.5, "--trace", trace, "--topology", "torus:4x2", "--placement", "cyclic", "--bandwidth", "2MB")
	if f := decode[app.Forecast](u, predict("--ranks", "4", "--ppn", "2", "--placement", "mapped", "--", halo, "3", "500000", "2")); f.Runs[0].Seconds > 0.5 {
		t.Errorf("mapped: %+v", f)
	}
	expect(1, "--ranks", "1024", "--", halo, "10", "100000")

	u.expectError(1, predict("--ranks", "4", "--timeout", "1s", "--", halo, "2000000000", "8"), "raise --timeout")
	u.expectError(1, predict("--ranks", "64", "--memory", "100MiB", "--", halo, "1000", "10000000"), "raise --memory")
	u.expectError(2, predict("--ranks", "5000", "--", halo), "limit of 4096")
	u.expectError(2, predict("--ranks", "4", "--", u.build(u.library.Mpicc, "halo.c")), "build it with smpicc")
	u.expectError(2, predict("--ranks", "4", "--algorithm", "bcast:magic", "--", halo), "choose from")
	u.expectError(2, predict("--trace", u.write("bad", "0 init\n0 dance\n")), "bad:2:")
}

func TestASimulatedSweepPublishesNothing(t *testing.T) {
	testbed.Need(t, "smpicc")
	u := newUser(t, testbed.OpenMPI4(t))
	simulate := func() *process {
		return u.switchpoint("sweep", "--simulate", "--json", "--ranks", "64", "--ppn", "1", "--collectives", "bcast", "--sizes", "8:4MiB", "--safety", "fast")
	}
	u.expectError(1, simulate(), "no fitted costs")
	result := switchingResult(2, "bruck")
	result.Paths = []tuning.Path{{Transport: protocols.Network, Path: model.Path{LogGP: model.LogGP{Segments: []model.LogGPSegment{{Latency: 2, PerByte: 0.001}}}}}}
	u.publish(result)
	s := decode[terminal.SimulatedSweep](u, simulate())
	// A tree would send the 4 MiB six times over.
	if last := s.Advice[len(s.Advice)-1]; s.Costs.Network.Basis != p2p.Fitted || last.Basis != "simulated" || last.Micros < 4194 || last.Micros > 3*4194 {
		t.Errorf("got %+v", s)
	}
	u.expectError(0, u.switchpoint("env", "--ranks", "64", "--ppn", "1"), "nothing applied")
}

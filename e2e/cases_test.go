package e2e_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/place"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sweep/imports"
	"switchpoint/internal/testbed"
)

// The files in testdata/cases have made-up numbers, in the shapes of files that people have posted.
func sample(name string) string {
	return filepath.Join(testbed.Root(), "e2e", "testdata", "cases", name)
}

func leftOut(all formats.Omissions) (text string) {
	for _, o := range all {
		text += fmt.Sprintf("%d %s: %s\n", o.Rows, o.What, o.Why)
	}
	return text
}

func TestUnlikeTablesAreKeptApart(t *testing.T) {
	u := newUser(t, testbed.Library{})
	isAt := func(fit imports.Fit, micros float64) bool {
		return math.Abs(fit.Hockney.Segments[0].Alpha/micros-1) < 0.01
	}
	for name, holds := range map[string]func(imports.Fits) bool{
		"osu-put-and-send.txt": func(f imports.Fits) bool {
			return f.Others == nil && strings.HasPrefix(leftOut(f.LeftOut), "17 OSU MPI_Put Latency Test: it is one-sided")
		},
		"osu-gpu-and-host.txt": func(f imports.Fits) bool {
			return len(f.Others) == 1 && isAt(f.Others[0], 20) && f.Others[0].Buffers == "CUDA device to device"
		},
		"osu-hydra-labels.txt": func(f imports.Fits) bool { return f.Sizes == 17 },
	} {
		if fits := decode[imports.Fits](u, u.command(program, "fit", "--json", sample(name))); !isAt(fits.Fit, 2) || !holds(fits) {
			t.Errorf("%s: %+v", name, fits)
		}
	}
	for name, want := range map[string]struct {
		taken   int
		leftOut string
	}{
		"osu-two-datatypes.txt": {15, "15 allreduce: its datatype is MPI_FLOAT, and MPI_CHAR was taken\n"},
		"imb-defects.txt":       {12, "3 allreduce: the benchmark found wrong data\n"},
		"osu-gpu-and-host.txt":  {17, "17 pingpong: its buffers were not in the host's memory (CUDA device to device)\n"},
	} {
		if s := decode[imports.Summary](u, u.command(program, "import", "--ranks", "8", "--json", sample(name))); s.Measurements != want.taken || leftOut(s.LeftOut) != want.leftOut {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestPlacementKeepsToSlurmsIslandsAndBlocks(t *testing.T) {
	u := newUser(t, testbed.Library{})
	jobs := func(file string, args ...string) *process {
		return u.command(append([]string{program, "place", "jobs", "--json", "--cores-per-node", "2", "--topology", "slurm:" + file}, args...)...)
	}
	u.expectError(2, jobs(sample("islands.conf"), "10"), "the largest, east, has 6 free cores, on a[1-3]")
	ring := u.write("ring.csv", "src,dst,bytes,messages\n0,1,1000,1\n1,2,1000,1\n2,3,1000,1\n3,0,1000,1\n")
	mapped := decode[place.Mapping](u, u.command(program, "place", "map", "--json", "--traffic", ring, "--cores-per-node", "2", "--topology", sample("islands.conf"), "--nodelist", "a3,b[1-2]"))
	for _, slot := range mapped.Placement {
		if slot.Host == "a3" {
			t.Errorf("%+v", mapped.Placement)
		}
	}
	tree := u.write("topology.conf", "SwitchName=top Switches=leaf[1-2]\nSwitchName=leaf1 Nodes=n[1-4]\nSwitchName=leaf2 Nodes=n[5-8]\n")
	if got, want := u.expect(0, jobs(sample("topology.yaml")+"@fabric", "10")), u.expect(0, jobs(tree, "10")); got != want || u.expect(0, jobs(sample("topology.yaml"), "10")) != want {
		t.Errorf("%s, want %s", got, want)
	}
	for want, p := range map[string]*process{
		"n[09-16]":              jobs(sample("blocks.conf"), "16", "--nodelist", "n[01-04,09-16]"),
		"a[1-2] a3 b[1-3]":      jobs(sample("islands.conf"), "4", "2", "6"),
		"n[01-03] n04 n[09-16]": jobs(sample("blocks.conf"), "6", "2", "16", "--nodelist", "n[01-04,09-16]"),
	} {
		d := decode[place.Division](u, p)
		var got []string
		for _, part := range d.FirstFit {
			got = append(got, part.Nodelist)
		}
		if last := len(got) - 1; strings.Join(got, " ") != want || len(d.Jobs[last].Nodes) != len(d.FirstFit[last].Nodes) || last == 0 && d.Jobs[0].Nodelist != want {
			t.Errorf("%v: %+v", p.Args, d)
		}
	}
}

func TestAHostfilesKeysReachTheLauncher(t *testing.T) {
	testbed.NeedFull(t)
	for name, test := range map[string]struct {
		library testbed.Library
		logins  []string
	}{
		"hosts-openmpi": {testbed.OpenMPI4(t), []string{"hpc@h2", "-p 2222"}},
		"hosts-hydra":   {testbed.MPICH5(t), []string{"hpc"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, test.library)
			if d := decode[place.Division](u, u.command(program, "place", "jobs", "4", "--json", "--topology", "hosts:"+sample(name))); d.Jobs[0].Nodelist != "h[1-2]" {
				t.Errorf("%+v", d)
			}
			bed := filepath.Dir(u.onHosts(3, "none"))
			u.prefix = append(u.prefix, "env", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp")
			// The launcher runs on h1, and must log in to both.
			text, _ := os.ReadFile(sample(name)) // the plan tells
			moved := u.write("hosts", strings.ReplaceAll(string(text), "h1", "h3"))
			plan := decode[terminal.Plan](u, u.switchpoint("sweep", "--hostfile", moved, "--dry-run", "--json"))
			logins, _ := os.ReadFile(filepath.Join(bed, "logins"))
			if len(plan.Nodes) != 2 || slices.ContainsFunc(test.logins, func(want string) bool { return !strings.Contains(string(logins), want) }) {
				t.Errorf("%+v, after %.2000s", plan.Nodes, logins)
			}
		})
	}
}

func TestRulesThatTheLibraryWouldRefuse(t *testing.T) {
	testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) {
		u := newUser(t, library)
		check := func(code int, text, want string) {
			t.Helper()
			if got := u.expect(code, u.command(program, "rules", "check", "--mpirun", library.Mpirun, u.write("rules", text))); !strings.Contains(got, want) {
				t.Errorf("%s: want %q in %s", text, want, got)
			}
		}
		if testbed.Intel() {
			check(0, "setenv I_MPI_ADJUST_BCAST 1 # binomial", "Two ranks have run")
			check(1, "export I_MPI_ADJUST_BCAST=1\nexport I_MPI_ADJUST_ALLREDUSE=1", "rules:2: error: I_MPI_ADJUST_ALLREDUSE is refused")
			return
		}
		unknown, _ := os.ReadFile(sample("unknown-composition.json")) // the check tells
		good := strings.Replace(string(unknown), "omega", "beta", 1)
		check(1, string(unknown), "the library has no composition=MPIDI_Allreduce_intra_composition_omega")
		check(0, good, "Two ranks have run")
		check(1, strings.Replace(good, "MPIDI_Allreduce", "MPIDI_Bcast", 1), "is not for allreduce")
		check(1, `{"collective=allreduce": {"comm_type=intra": {}}}`, "leads to no algorithm")
	})
}

func TestRulesAreConfirmedByStartingTheLibrary(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	rules := u.write("rules", "1\n7\n1\n1 1\n0 7 0 0\n")
	u.env = append(u.env, "LD_PRELOAD="+u.buildSpy())
	for broken, want := range map[string]string{"bcast knomial": "two ranks were started with this file, and failed", "allgather two_procs": "it fails without the file too", "": "Two ranks have run"} {
		p := u.command("env", "SPY_CRASH="+broken, program, "rules", "check", rules)
		if err := p.Run(); (err != nil) != (broken == "bcast knomial") || !strings.Contains(p.stdout.String(), want) {
			t.Errorf("with %q broken: %v\n%s", broken, err, &p.stdout)
		}
	}
}

// The real benchmark's output under each option that changes its tables.
func TestTheFamilysBenchmarksAreReadOrRefusedByName(t *testing.T) {
	if !testbed.Intel() {
		t.Skip("make test-intel runs this")
	}
	u, bin := newUser(t, testbed.Library{}), testbed.Installed(t, "intelmpi/bin")
	lengths := u.write("lengths", "100\n1000\n10000\n")
	for _, test := range []struct {
		command string
		taken   int
		leftOut string
	}{
		{"-n 2 IMB-MPI1 PingPong Barrier Bcast Allreduce", 4 + 1 + 4 + 4, ""},
		{"-l -n 2 IMB-MPI1 PingPong", 4, ""},
		{"-prepend-pattern %h/%r: -n 2 IMB-MPI1 PingPong", 4, ""},
		{"-n 4 IMB-MPI1 Bcast -npmin 2", 8, ""},
		{"-n 4 IMB-MPI1 Bcast -npmin 4 -map 2x2 -root_shift on -sync off -imb_barrier on -warm_up off", 4, ""},
		{"-n 2 IMB-MPI1 Bcast -zero_size off", 3, ""},
		{"-n 2 IMB-MPI1 Bcast -iter_policy off -msg_pause on", 4, ""},
		{"-n 2 IMB-MPI1 Bcast -msglen lengths", 3, ""},
		{"-n 2 IMB-MPI1 Bcast Allreduce -data_type double -red_data_type double", 8, ""},
		{"-n 2 IMB-MPI1 Bcast -contig_type resize_vec", 4, ""},
		{"-n 2 IMB-MPI1 Bcast -off_cache -1", 4, ""},
		{"-n 2 IMB-MPI1 Bcast Sendrecv Exchange Uniband Biband PingPing PingPongAnySource Allgatherv", 4, "4 sendrecv: it is not an operation"},
		{"-n 2 IMB-MPI1 Bcast -msglog 20:24 -mem 0.01", 4, "1 bcast: the benchmark ran out of memory"},
		{"-n 2 IMB-MPI1 Alltoall -msglog 10:24 -time 0.0001", -1, "alltoall: the benchmark timed out"},
		{"-n 4 IMB-MPI1 PingPong -multi 0", 0, "multi-pingpong\": several groups"},
		{"-n 4 IMB-MPI1 PingPong -multi 1", 0, "multi-pingpong\": several groups"},
		{"-n 2 IMB-NBC Ibcast", 0, "ibcast"},
		{"-n 2 IMB-RMA Unidir_put", 0, "one-sided"},
		{"-n 2 IMB-P2P PingPong", 0, "several groups"},
		{"-n 2 IMB-MT PingPongMT -count 8", 0, "pingpongmt"},
	} {
		args := strings.Fields(strings.NewReplacer("IMB-", bin+"/IMB-", "lengths", "LENGTHS").Replace(test.command))
		if i := slices.Index(args, "LENGTHS"); i >= 0 {
			args[i] = lengths
		} else if !strings.Contains(test.command, "msglog") && !strings.Contains(test.command, "MT") {
			args = append(args, "-msglog", "8:10", "-iter", "5")
		}
		output := u.expect(0, u.command(append([]string{filepath.Join(bin, "mpiexec.hydra")}, args...)...))
		p := u.command(program, "import", "--json", u.write("imb", output))
		if test.taken == 0 {
			u.expectError(2, p, test.leftOut)
		} else if s := decode[imports.Summary](u, p); test.taken > 0 && s.Measurements != test.taken || !strings.Contains(leftOut(s.LeftOut), test.leftOut) || test.leftOut == "" && len(s.LeftOut) > 0 {
			t.Errorf("%s: %+v\n%s", test.command, s, output)
		}
	}
}

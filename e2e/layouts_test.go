package e2e_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// A launchCase is a line of a file in testdata/layouts. First comes whether its layout must be "known", must be
// where this machine's "cores" can be counted, or may be "any". Then come the options of its job and a colon, if it
// has one, and a command, which may set variables first.
type launchCase struct {
	mustBeKnown  bool
	job, command string
}

var (
	leadingVariables = regexp.MustCompile(`^(\w+=(\\ |\S)+ )*`)
	landed           = regexp.MustCompile(`(?m)^rank (\d+) on (\S+)$`)
	workedOut        = regexp.MustCompile(`layout: (\d+) ranks, (\d+) per node(.*);`)
)

// launchCases puts an archive's files and ./app into a folder, and returns a section's cases.
func (u *user) launchCases(name, section string) (folder string, cases []launchCase) {
	u.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", "layouts", name+".txtar"))
	folder = u.TempDir()
	if err != nil || txtar.Write(archive, folder) != nil {
		u.Fatal("cannot unpack the cases:", err)
	}
	if err := os.WriteFile(folder+"/app", []byte("#!/bin/sh\necho rank "+libraries.RankInShell()+" on $(hostname)\n"), 0o755); err != nil {
		u.Fatal(err)
	}
	i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == section })
	_, hasAllCores := cluster.LocalCores(u.env)
	for line := range strings.Lines(string(archive.Files[i].Data)) {
		kind, command, _ := strings.Cut(line, " ")
		c := launchCase{mustBeKnown: kind == "known" || kind == "cores" && hasAllCores, command: strings.TrimSpace(command)}
		if section == "in a job" {
			c.job, c.command, _ = strings.Cut(c.command, " : ")
		}
		cases = append(cases, c)
	}
	return folder, cases
}

// checkLayouts launches each case through run, and holds what that worked out against where the ranks say they are.
func (u *user) checkLayouts(name, section string) {
	u.Helper()
	folder, cases := u.launchCases(name, section)
	mpirun, err := exec.LookPath(u.library.Mpirun)
	if err != nil {
		u.Fatal(err)
	}
	known := 0
	for _, c := range cases {
		variables := leadingVariables.FindString(c.command)
		script := variables + "switchpoint run --verbose --mpirun $0 -- " + strings.Replace(c.command[len(variables):], "mpirun ", "$0 ", 1)
		command := []string{"sh", "-c", script, mpirun}
		if c.job != "" {
			command = slices.Concat([]string{"salloc", "--quiet"}, strings.Fields(c.job), command)
		}
		p := u.command(command...)
		p.Dir = folder
		if err := proc.Run(p.Cmd); err != nil {
			u.Errorf("%v: %v\n%s", c, err, &p.stderr)
			continue
		}
		hosts := map[int]string{}
		for _, match := range landed.FindAllStringSubmatch(p.stdout.String(), -1) {
			rank, _ := strconv.Atoi(match[1])
			hosts[rank] = match[2]
		}
		match := workedOut.FindStringSubmatch(p.stderr.String())
		switch {
		case len(hosts) == 0:
			u.Errorf("%v: no rank ran\n%s", c, &p.stderr)
		case match != nil:
			known++
			if err := holds(match[1:], hosts); err != nil {
				u.Errorf("%v: %s %v", c, match[0], err)
			}
		case c.mustBeKnown || strings.Count(p.stderr.String(), "nothing applied: the layout is unknown: ") != 1:
			u.Errorf("%v: the ranks are on %v, and run says\n%s", c, hosts, &p.stderr)
		}
	}
	u.Logf("%s: %d of %d layouts are known", section, known, len(cases))
}

// holds checks the ranks, the ranks per node and the words on their order that run printed.
func holds(said []string, hosts map[int]string) error {
	ranks, _ := strconv.Atoi(said[0])
	ppn, _ := strconv.Atoi(said[1])
	var want []int
	for left := ranks; left > 0; left -= ppn {
		want = append(want, min(left, ppn))
	}
	counts, blocks := map[string]int{}, 0
	for rank, host := range hosts {
		if counts[host]++; hosts[rank-1] != host {
			blocks++
		}
	}
	slices.Sort(want)
	untrue := tuning.Affinity{Mapping: tuning.InBlocks}
	if blocks == len(counts) {
		untrue.Mapping = tuning.Dealt
	}
	if ppn > ranks || !slices.Equal(slices.Sorted(maps.Values(counts)), want) || strings.Contains(said[2], untrue.String()) {
		return fmt.Errorf("but the ranks are on %v", hosts)
	}
	return nil
}

// defaultResult is a tuning that changes nothing, for any library.
func defaultResult(layout tuning.Layout) tuning.Result {
	return tuning.Result{Layout: layout, Standing: tuning.First}
}

func TestRunWorksOutTheRealLayoutOrNone(t *testing.T) {
	inJobs := func(t *testing.T, name string, library testbed.Library, sections ...string) {
		u, slurm := newUser(t, library), testbed.NewCluster(t)
		u.partition = "batch"
		u.publish(defaultResult(tuning.Layout{Ranks: 2, PPN: 2}))
		u.prefix, u.env = slurm.Prefix, slices.Concat(u.env, slurm.Env, []string{"SWITCHPOINT_PARTITION=batch"})
		for _, section := range sections {
			u.checkLayouts(name, section)
		}
	}
	under := func(name string) func(*testing.T, testbed.Library) {
		return func(t *testing.T, library testbed.Library) {
			u := newUser(t, library)
			u.publish(defaultResult(tuning.Layout{Ranks: 2, PPN: 2}))
			u.onHosts(3, "none")
			u.checkLayouts(name, "commands")
			inJobs(t, name, library, "in a job")
		}
	}
	t.Run("openmpi", func(t *testing.T) { testbed.EachLibrary(t, under("openmpi")) })
	t.Run("hydra", func(t *testing.T) { testbed.EachOfMPICHsFamily(t, under("hydra")) })
	t.Run("srun", func(t *testing.T) { inJobs(t, "srun", testbed.OpenMPI4(t), "commands", "in a job") })
}

func TestOneHostsTuningIsNotServedToTwo(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(defaultResult(tuning.Layout{Ranks: 2, PPN: 2}))
	u.onHosts(2, "none")
	folder, _ := u.launchCases("openmpi", "commands")
	run := func(args string, flags ...string) *process {
		p := u.command(slices.Concat([]string{program, "run", "--require"}, flags, []string{"--", u.library.Mpirun}, strings.Fields(args))...)
		p.Dir = folder
		return p
	}
	const unknown = "--hostfile two -n 2 --map-by ppr:1:socket ./app"
	for _, args := range []string{
		"--hostfile two ./app", "--host h1:2,h2:2 ./app", "--hostfile keys -n 2 --map-by node ./app", "--app appfile",
		"--hostfile two -n 2 -bynode ./app", unknown,
	} {
		if output := u.expect(1, run(args)); output != "" {
			t.Errorf("%s ran: %s", args, output)
		}
	}
	u.expect(0, run("--hostfile two -n 2 ./app"))
	u.expect(0, run(unknown, "--ranks", "2", "--ppn", "2"))
}

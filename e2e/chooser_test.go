package e2e_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/chooser"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/cc"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// eachChoosing runs a test as a user of the chooser, under Open MPI 4.1, and in a full run under each library.
func eachChoosing(t *testing.T, test func(*user)) {
	as := func(t *testing.T, library testbed.Library) *user {
		u := newUser(t, library)
		u.partition = tuning.ForCalls(u.partition)
		if testbed.Intel() {
			// Its mpirun takes any mpiexec.hydra on the path.
			u.env = environ.Set(u.env, "PATH", filepath.Dir(library.Mpirun)+":"+environ.Get(u.env, "PATH"))
		}
		return u
	}
	if !testbed.Intel() {
		testbed.EachLibrary(t, func(t *testing.T, library testbed.Library) { test(as(t, library)) })
	}
	if testbed.Full() || testbed.Intel() {
		testbed.EachOfMPICHsFamily(t, func(t *testing.T, library testbed.Library) { test(as(t, library).yielding()) })
	}
}

func rankCounts() []int {
	if testbed.Full() || testbed.Intel() {
		return []int{2, 3, 4, 5, 6}
	}
	return []int{3}
}

func TestEveryCandidateOfTheChooserKeepsItsLevelsPromise(t *testing.T) {
	if !testbed.Intel() {
		testbed.NeedFull(t)
	}
	eachChoosing(t, func(u *user) {
		machine := u.sanitisingAll().machine()
		for _, ranks := range rankCounts() {
			layout := tuning.Packed(ranks, ranks)
			var trials []bench.Trial
			for _, op := range collectives.Every() {
				for _, offer := range machine.Library.Offers(op, layout) {
					level := offer.Safety
					if strings.HasPrefix(offer.Algorithm, "osu_") {
						continue // MVAPICH lists some that crash on any call, and a sweep drops those
					} else if level == collectives.Reproducible {
						level = collectives.Strict
					}
					for _, bytes := range []int{max(offer.MinBytes, 8), max(offer.MinBytes, largeBytes)} {
						for _, check := range bench.Checks(op, bytes, level) {
							// The chooser passes these on, and Open MPI's default overruns on them below 4 ranks.
							overruns := op == collectives.Allreduce && check.Quirks&bench.LeadingGap != 0 && ranks < 4
							// Intel's default gets many such reductions wrong.
							overruns = overruns || testbed.Intel() && (op == collectives.Reduce || op == collectives.Allreduce) && check.Quirks&bench.Gaps != 0
							if !overruns && !machine.Library.Mishandles(check, ranks) {
								check.Candidate, check.Limit = offer.Candidate, 20*time.Second
								trials = append(trials, check)
							}
						}
					}
				}
			}
			for len(trials) > 0 {
				launch, err := machine.Launch(u.Context(), tuner.Request{Phase: tuner.Race, Layout: layout, Trials: trials, StopAfter: time.Hour})
				if err != nil || len(launch.Samples) == 0 {
					u.Fatalf("%v\n%s", err, launch.Messages)
				}
				for i, trial := range trials[:min(len(launch.Samples)+1, len(trials))] {
					if i == len(launch.Samples) || launch.Samples[i].Wrong {
						u.Errorf("%d ranks: %s of %d with %s failed under %s", ranks, trial.Op, trial.Bytes, trial.Quirks, trial.Candidate)
					}
				}
				trials = trials[min(len(launch.Samples)+1, len(trials)):]
			}
		}
	})
}

func (u *user) prepare() (libraries.Library, cc.Compiler) {
	u.Helper()
	tools, _ := libraries.FindTools(u.library.Mpirun, "", u.env)
	library, compiler, err := libraries.Prepare(u.Context(), tools)
	if err != nil {
		u.Fatal(err)
	}
	return library, compiler
}

// sanitisers have a program check its own memory and arithmetic.
var sanitisers = []string{"-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"}

// choosing returns the user's library under a chooser that is built with some flags, and its compiler.
func (u *user) choosing(flags ...string) (chooser.Library, cc.Compiler) {
	u.Helper()
	library, compiler := u.prepare()
	compiler.Flags = append(compiler.Flags, flags...)
	binaries, err := chooser.Build(u.Context(), compiler, library.Describe(), cache)
	if err != nil {
		u.Fatal(err)
	}
	return chooser.Library{Library: library, Binaries: binaries}, compiler
}

func (u *user) sanitised() (chooser.Library, cc.Compiler) {
	u.allowSanitisers()
	return u.choosing(sanitisers...)
}

// sanitisingAll has all that the user's sweeps build get the sanitisers. A cache does not tell such builds from others.
func (u *user) sanitisingAll() *user {
	u.allowSanitisers()
	u.home = u.TempDir()
	compiler := filepath.Join(u.home, "cc")
	if err := os.WriteFile(compiler, []byte("#!/bin/sh\nexec cc "+strings.Join(sanitisers, " ")+` "$@"`), 0o755); err != nil {
		u.Fatal(err)
	}
	u.env = append(u.env, "OMPI_CC="+compiler, "MPICH_CC="+compiler)
	return u
}

func (u *user) allowSanitisers() {
	u.Helper()
	// MPICH reads past the end of its own address while it starts.
	suppressions := filepath.Join(cache, "suppressions")
	if err := os.WriteFile(suppressions, []byte("interceptor_via_fun:MPII_Init_thread\n"), 0o644); err != nil {
		u.Fatal(err)
	}
	u.env = append(u.env, "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:suppressions="+suppressions)
}

func (u *user) compile(compiler cc.Compiler, source string) string {
	u.Helper()
	path, err := compiler.Build(u.Context(), cache, "program", []cc.File{{Name: source, Text: u.shipped("e2e/testdata/" + source)}}, "-lm")
	if err != nil {
		u.Fatal(err)
	}
	return path
}

// under returns a user whose jobs choose by a table from their first call, and report.
func (u user) under(library chooser.Library, table chooser.Table) *user {
	u.Helper()
	folder, err := os.MkdirTemp(cache, "table")
	deployment := library.DeployTable(table)
	for _, file := range append(deployment.Files, tuning.File{Name: "table", Content: library.Text(table, 0)}) {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, file.Name), []byte(file.Content), 0o644)
		}
	}
	if err != nil {
		u.Fatal(err)
	}
	u.env = append(jobenv.Tuned(u.env, "forced", deployment.In(folder).Variables()), chooser.ReportVariable+"=1")
	return &u
}

// patchwork gives each strict candidate some narrow ranges of sizes, on up to some ranks. Threads can have only compositions.
func patchwork(library chooser.Library, most tuning.Layout, turn int, isThreaded bool) (table chooser.Table) {
	const ranges, perOctave = 80, 4
	edge := func(i int) int { return int(math.Ceil(math.Exp2(float64(i) / perOctave))) }
	for ranks := 2; ranks <= most.Ranks; ranks++ {
		block := tuning.Block{Ranks: ranks, PPN: most.PPN}
		for _, op := range collectives.Every() {
			offers := slices.DeleteFunc(library.Offers(op, block.Layout()), func(o collectives.Offer) bool {
				return o.Safety == collectives.Fast || isThreaded && !strings.HasPrefix(o.Algorithm, "as_")
			})
			for i := range ranges {
				fitting := slices.DeleteFunc(slices.Clone(offers), func(o collectives.Offer) bool { return o.MinBytes > edge(i) })
				if len(fitting) > 0 && edge(i) < edge(i+1) {
					block.Rules = append(block.Rules, collectives.Rule{Op: op, FromBytes: edge(i), ToBytes: edge(i+1) - 1, Candidate: fitting[(i+turn)%len(fitting)].Candidate})
				}
			}
		}
		table = table.With(tuning.Extent{}, block)
	}
	return table
}

// A summaryRow is what the chooser says of some calls.
type summaryRow struct {
	op           collectives.Op
	ranks, calls int
	choice       string
}

var summaryLine = regexp.MustCompile(`(?m)^switchpoint: ([a-z_]+) +(\d+) +\S+ +\S+ +(\d+)  (.*)$`)

func summaryOf(p *process) (rows []summaryRow) {
	for _, match := range summaryLine.FindAllStringSubmatch(p.stderr.String(), -1) {
		ranks, _ := strconv.Atoi(match[2])
		calls, _ := strconv.Atoi(match[3])
		rows = append(rows, summaryRow{collectives.Op(match[1]), ranks, calls, match[4]})
	}
	return rows
}

func (u *user) launcher(ranks int) []string {
	if banner := testbed.Run(u.T, u.env, u.library.Mpirun, "--version"); strings.Contains(banner, "Open") {
		return []string{u.library.Mpirun, "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "-n", strconv.Itoa(ranks)}
	}
	return []string{u.library.Mpirun, "-n", strconv.Itoa(ranks)}
}

// compareRandomCalls returns what was chosen.
func (u *user) compareRandomCalls(library chooser.Library, launcher []string, program string, layout tuning.Layout, seed, threads int) (chosen []summaryRow) {
	u.Helper()
	calls := 1200 / threads
	run := func(u *user, style string) (*process, []string) {
		file := filepath.Join(u.TempDir(), "digests")
		p := u.command(slices.Concat(launcher, []string{program, strconv.Itoa(seed), strconv.Itoa(calls), style, strconv.Itoa(threads), file})...)
		u.expect(0, p)
		text, _ := os.ReadFile(file) // the count of lines tells
		return p, strings.Split(string(text), "\n")
	}
	_, want := run(u, "plain")
	p, got := run(u.under(library, patchwork(library, layout, seed, threads > 1)), "odd")
	if len(got) != len(want) || len(want) < calls*threads {
		u.Fatalf("%d lines, and %d without the chooser", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			u.Errorf("%s, seed %d: %q, and %q without the chooser", layout, seed, got[i], want[i])
		}
	}
	return chosenIn(p)
}

func chosenIn(p *process) []summaryRow {
	return slices.DeleteFunc(summaryOf(p), func(row summaryRow) bool { return strings.HasPrefix(row.choice, "default") })
}

func (u *user) expectEachChosen(library chooser.Library, layout tuning.Layout, chosen []summaryRow) {
	u.Helper()
	for _, op := range collectives.Every() {
		if len(library.Offers(op, layout)) > 0 && !slices.ContainsFunc(chosen, func(row summaryRow) bool { return row.op == op }) {
			u.Errorf("%s: no %s was chosen", layout, op)
		}
	}
}

func TestRandomCallsGiveWhatTheyDoWithoutTheChooser(t *testing.T) {
	eachChoosing(t, func(u *user) {
		library, compiler := u.sanitised()
		program := u.compile(compiler, "random_calls.c")
		for _, ranks := range rankCounts() {
			layout := tuning.Packed(ranks, ranks)
			chosen := u.compareRandomCalls(library, u.launcher(ranks), program, layout, ranks, 1)
			u.expectEachChosen(library, layout, chosen)
		}
		// With more threads than cores, Intel MPI did not finish this in five minutes even without the chooser.
		if testbed.Intel() {
			return
		}
		if chosen := u.compareRandomCalls(library, u.launcher(3), program, tuning.Packed(3, 3), 7, 2); len(chosen) < 20 {
			u.Errorf("under threads only these were chosen: %v", chosen)
		}
	})
}

// fortran returns the library's Fortran compiler. conda-forge's modules are for a later gfortran than the system's.
func (u *user) fortran() string {
	if testbed.Intel() {
		u.Skip("Intel's runtime comes without Fortran's header and modules")
	} else if strings.HasPrefix(u.library.Mpicc, testbed.Installed(u.T, "")) {
		gfortran := testbed.Installed(u.T, "gfortran/bin/gfortran")
		u.env = append(u.env, "OMPI_FC="+gfortran, "MPICH_FC="+gfortran+" -Wl,-rpath,"+filepath.Join(u.library.Mpicc, "..", "..", "lib"))
	}
	return strings.Replace(u.library.Mpicc, "mpicc", "mpifort", 1)
}

func TestFortransCallsGiveWhatTheyDoWithoutTheChooser(t *testing.T) {
	testbed.NeedFull(t)
	eachChoosing(t, func(u *user) {
		compiler := u.fortran()
		library, _ := u.sanitised()
		// The program is not built with the sanitisers, whose runtime must still come first.
		runtime := strings.TrimSpace(testbed.Run(u.T, u.env, "cc", "-print-file-name=libasan.so"))
		u.env = append(u.env, "LD_PRELOAD="+runtime+":"+environ.Get(u.env, "LD_PRELOAD"))
		for binding := 1; binding <= 3; binding++ {
			program := u.build(compiler, "collectives.F90", fmt.Sprint("-DBINDING=", binding), "-w", "-fallow-argument-mismatch", "-ffree-line-length-none")
			for _, ranks := range rankCounts() {
				job, layout := append(u.launcher(ranks), program), tuning.Packed(ranks, ranks)
				p := u.under(library, patchwork(library, layout, binding, false)).command(job...)
				if got, want := u.expect(0, p), u.expect(0, u.command(job...)); got != want || strings.Count(want, "\n") != 4*22 {
					u.Errorf("binding %d, %s:\n%s\nand without the chooser:\n%s", binding, layout, got, want)
				}
				u.expectEachChosen(library, layout, chosenIn(p))
			}
		}
	})
}

func TestTheChoosersReproducibleCandidatesChangeNoSum(t *testing.T) {
	eachChoosing(t, func(u *user) {
		const ranks = 5
		machine := u.machine()
		var trials []bench.Trial
		for _, op := range collectives.Every() {
			if op.Reduces() {
				trials = append(trials, bench.Trial{Task: bench.Digest, Op: op, Bytes: 1016}, bench.Trial{Task: bench.Digest, Op: op, Bytes: largeBytes})
			}
		}
		// The chooser waits for a communicator's first calls to pass.
		trials = append(trials, trials...)
		digests := func(choices tuning.Choices) (values []float64) {
			for _, sample := range try(u.T, machine, ranks, tuning.Choices{Rules: choices.Rules}, trials, 20*time.Second).Samples {
				values = append(values, sample.Value)
			}
			return values
		}
		want := digests(tuning.Choices{})
		for n := 0; n == 0 || testbed.Full(); n++ {
			choices, fresh := nthChoices(machine, ranks, n, collectives.Reproducible)
			if !fresh {
				break
			} else if got := digests(choices); len(got) != len(trials) || !slices.Equal(got, want) {
				u.Errorf("%v under %v, want %v", got, choices.Rules, want)
			}
		}
		if slices.Equal(digests(tuning.Choices{Rules: collectives.Rules{everywhere(collectives.Allreduce, collectives.Candidate{Algorithm: "as_ring"})}}), want) {
			u.Error("a ring gives the same sums, so a change would go unseen")
		}
	})
}

func TestRandomCallsOnUnevenNodes(t *testing.T) {
	testbed.NeedFull(t)
	testbed.EachLibrary(t, func(t *testing.T, mpi testbed.Library) {
		u := newUser(t, mpi)
		library, compiler := u.sanitised()
		program, hostfile := u.compile(compiler, "random_calls.c"), u.onHosts(3, "none")
		launcher := append(u.launcher(5), "--hostfile", hostfile, "--map-by", "ppr:2:node", "-x", "ASAN_OPTIONS")
		chosen := u.compareRandomCalls(library, launcher, program, tuning.Packed(5, 2), 1, 1)
		for _, op := range []collectives.Op{collectives.Allgather, collectives.Allreduce, collectives.Bcast, collectives.Reduce} {
			if !slices.ContainsFunc(chosen, func(row summaryRow) bool { return row.op == op && strings.HasPrefix(row.choice, "as_nodes") }) {
				t.Errorf("no %s ran by nodes", op)
			}
		}
	})
}

func TestTheChooserAtTheExtremes(t *testing.T) {
	communicators := 3000
	if testbed.Full() {
		communicators = 100_000
	}
	eachChoosing(t, func(u *user) {
		library, compiler := u.choosing()
		table := chooser.Table{}.With(tuning.Extent{}, tuning.Block{Ranks: 2, Rules: collectives.Rules{
			everywhere(collectives.Allreduce, collectives.Candidate{Algorithm: "as_ring"}),
			everywhere(collectives.Alltoallv, collectives.Candidate{Algorithm: "as_pairwise", SegmentBytes: 32 << 10}),
			everywhere(collectives.Bcast, collectives.Candidate{Algorithm: "as_chain"}),
		}})
		p := u.under(library, table).command(u.library.Mpirun, "-n", "2", u.compile(compiler, "extremes.c"), fmt.Sprint(communicators))
		u.expect(0, p)
		rows := summaryOf(p)
		if !slices.ContainsFunc(rows, func(row summaryRow) bool { return row.choice == "as_ring" && row.calls > 2*communicators }) ||
			!slices.ContainsFunc(rows, func(row summaryRow) bool { return strings.Contains(row.choice, "too many") }) {
			u.Error(&p.stderr)
		}
	})
}

// Figures measures what docs/figures.md reports. "make bench" runs it from the
// repository's root, with the names of the parts to run, or none for all.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/proc"
)

const (
	program      = "bin/switchpoint"
	commandLimit = 15 * time.Minute
)

type part struct {
	name string
	run  func(context.Context, bed) error
}

var parts = []part{
	{"shm", sharedMemory},
	{"net", network},
	{"knobs", knobs},
	{"percall", perCall},
	{"chooser", chooserCosts},
	{"coverage", sixMinutes},
	{"leftout", leftOutOnHosts},
	{"served", leftOutOnClusters},
	{"layouts", manyLayouts},
	{"han", han},
	{"ofi", overLibfabric},
	{"ucx", overUCX},
	{"mpich", mpichFamily},
	{"intel", intelMPI},
	{"pingpong", pingPongFits},
	{"clusters", leftOutRankCounts},
	{"import", importSpeed},
	{"formulas", formulaErrors},
	{"guided", guided},
	{"scale", rulesAtScale},
	{"site", tenYears},
	{"soak", soak},
	{"compare", honestComparisons},
	{"humps", twoHumps},
	{"apps", applications},
	{"apps-1gbit", applicationsOnFastLinks},
	{"report", reportSize},
	{"year", reportOfAYear},
	{"profiler", profilerOverhead},
	{"scaling", scalingErrors},
	{"layout", layoutSpeed},
	{"scotch", againstScotch},
	{"large", largeMappings},
	{"placed", placedRuns},
	{"contention", contention},
	{"predict", predictions},
	{"stencil", stencilTable},
	{"triad", triad},
	{"hybrid", hybrids},
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	folder, err := os.MkdirTemp("", "figures")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	for _, name := range names {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q: docs/figures.md names them", name)
		}
	}
	for _, part := range parts {
		if len(names) > 0 && !slices.Contains(names, part.name) {
			continue
		}
		if strays, _ := sweep.Strays(); len(strays) > 0 {
			return fmt.Errorf("processes %v would disturb the times: end them first", strays)
		}
		b := bed{folder: filepath.Join(folder, part.name), mpirun: "mpirun"}
		if err := os.Mkdir(b.folder, 0o755); err != nil {
			return err
		}
		if err := part.run(ctx, b); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

// A bed is where commands run: this machine, or a host behind a prefix.
type bed struct {
	folder string
	prefix []string
	// mpirun is the launcher of the library to tune.
	mpirun string
}

// An execution is a finished command.
type execution struct {
	output        string
	took          time.Duration
	peakMegabytes float64
}

func (b bed) exec(ctx context.Context, args ...string) (execution, error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	args = slices.Concat(b.prefix, args)
	cmd := proc.Command(ctx, b.env(), args[0], args[1:]...)
	var stdout strings.Builder
	var stderr proc.Tail
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := proc.Run(cmd); err != nil {
		return execution{}, fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return execution{stdout.String(), time.Since(start), float64(usage.Maxrss) * 1024 / 1e6}, nil
}

func (b bed) env() []string {
	return append(os.Environ(), "SWITCHPOINT_HOME="+filepath.Join(b.folder, "home"), "SWITCHPOINT_CONFIG="+os.DevNull,
		"SWITCHPOINT_PARTITION=local", "OMP_NUM_THREADS=1", "I_MPI_FABRICS=shm",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
}

// figure prints a measured value beside its target.
func figure(name string, value float64, relation string, target float64) {
	verdict := "MISSED"
	if relation == ">=" && value >= target || relation == "<=" && value <= target {
		verdict = "met"
	}
	fmt.Printf("  %-58s %8.3f   target %s %g: %s\n", name, value, relation, target, verdict)
}

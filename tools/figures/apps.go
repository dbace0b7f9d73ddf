package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/app"
	"switchpoint/internal/report/terminal"
)

// An application is a real program, with its arguments.
type application struct {
	name    string
	command []string
}

// realPrograms puts their inputs into the bed's folder, where they are to run.
func (b bed) realPrograms(ctx context.Context) ([]application, error) {
	fft, err := b.build(ctx, "fft", "-fopenmp", "-lfftw3_mpi", "-lfftw3_omp", "-lfftw3", "-lm")
	if err != nil {
		return nil, err
	}
	_, err = b.exec(ctx, "sh", "-ec", `cd "$0"; examples=/usr/share/lammps/examples/peptide
		sed 's/^run.*/run 30/' $examples/in.peptide >in.peptide; zcat -f $examples/data.peptide* >data.peptide
		sed 's/block 0 10/block 0 ${n}/; s/^run.*/run 100/' $examples/../melt/in.melt >in.melt
		cp /usr/share/espresso/pseudo/Si.pz-vbc.UPF "$OLDPWD/tools/figures/src/silicon.in" .`, b.folder)
	return []application{
		{"LAMMPS", []string{"lmp", "-in", "in.peptide", "-log", "none"}},
		{"FFTW", []string{fft, "64", "10"}},
		{"Quantum ESPRESSO", []string{"pw.x", "-nk", "2", "-in", "silicon.in"}},
		{"GROMACS", strings.Fields("gmx_mpi mdrun -s w2.tpr -ntomp 1 -pin off -nobackup -notunepme")},
	}, err
}

// water makes GROMACS's input wN.tpr, of 864 N molecules, for each N after the folder.
const water = `cd "$0"
printf 'nsteps=60\ndt=0.002\ncoulombtype=PME\n' >md.mdp
for n; do
	gmx genconf -f /usr/share/gromacs/top/spc216.gro -nbox $n 2 2 -o w.gro
	printf '#include "oplsaa.ff/%s.itp"\n' forcefield spce >topol.top
	printf '[ system ]\nwater\n[ molecules ]\nSOL %d\n' $((864 * n)) >>topol.top
	gmx grompp -f md.mdp -c w.gro -p topol.top -o w$n.tpr
done`

// fullBudget is a sweep's by default.
const fullBudget = 5 * time.Minute

func applications(ctx context.Context, b bed) error { return b.realProgramsAt(ctx, slowLinks) }

func applicationsOnFastLinks(ctx context.Context, b bed) error { return b.realProgramsAt(ctx, "1gbit") }

// realProgramsAt compares whole runs with the default: under the general tuning, and under each program's own.
func (b bed) realProgramsAt(ctx context.Context, rate string) error {
	return b.onHostsAt(ctx, 4, rate, func(b bed, hostfile string) error {
		all, err := b.realPrograms(ctx)
		if err == nil {
			_, err = b.exec(ctx, "sh", "-ec", water, b.folder, "2")
		}
		if err == nil {
			_, err = b.sweep(ctx, fullBudget, networkFlags(hostfile, "--safety", "fast")...)
		}
		if err != nil {
			return err
		}
		var general, own []float64
		for _, program := range all {
			command := b.acrossHosts(hostfile, program)
			gain, err := b.wholeRunGain(ctx, program.name+", general", command)
			if general = append(general, gain); err != nil {
				return err
			}
			isServed, err := b.tuneFor(ctx, program.name, hostfile, command)
			if isServed {
				gain, err = b.wholeRunGain(ctx, program.name+", its own", command, "--app", program.name)
			}
			if own = append(own, gain); err != nil {
				return err
			}
		}
		fmt.Printf("  geometric means: %.3f general, %.3f their own\n", stat.GeometricMean(general, nil), stat.GeometricMean(own, nil))
		figure("general tuning, mean speed-up", stat.Mean(general, nil), ">=", 1.15)
		figure("after app tune, mean speed-up", stat.Mean(own, nil), ">=", 1.227)
		figure("after app tune, best speed-up", slices.Max(own), ">=", 1.407)
		if path := os.Getenv("BENCH_REPORT"); path != "" {
			_, err = b.exec(ctx, program, "report", "--safety", "fast", "--output", path)
		}
		return err
	})
}

func (b bed) acrossHosts(hostfile string, app application) []string {
	return append([]string{"mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "4", "--wdir", b.folder}, app.command...)
}

func (b bed) wholeRunGain(ctx context.Context, name string, command []string, flags ...string) (float64, error) {
	c, err := b.compare(ctx, slices.Concat(flags, []string{"--name", name, "--safety", "fast", "--warmup", "0", "--budget", "35s", "--"}, command)...)
	if err != nil || c.Gain == nil {
		return 0, cmp.Or(err, errors.New(c.Failure))
	}
	fmt.Printf("  %-28s %s, %s, %d pairs; %s\n", c.Name, c.Gain.Fine(), c.Outcome.Words(), c.Pairs, terminal.Side(c, c.Baseline))
	return c.Gain.Ratio, nil
}

// tuneFor reports whether the program gets a tuning of its own.
func (b bed) tuneFor(ctx context.Context, name, hostfile string, command []string) (bool, error) {
	const budget = 100 * time.Second
	if _, err := b.profile(ctx, name, command...); err != nil {
		return false, err
	}
	tuned, err := decoded[app.Tuned](ctx, b, "app", "tune", name, "--hostfile", hostfile, "--safety", "fast", "--budget", budget.String())
	if err != nil {
		return false, err
	}
	fmt.Printf("    %s", strings.ReplaceAll(terminal.Tuned(tuned), "\n", "\n    "))
	figure(name+": app tune's time over its budget", tuned.Seconds/budget.Seconds(), "<=", 1.1)
	return tuned.Served, nil
}

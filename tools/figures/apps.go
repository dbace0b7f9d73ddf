package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/app"
	"switchpoint/internal/report/terminal"
)

// An application is a real program, with its arguments for compare.
type application struct {
	name, metric string
	command      []string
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
		{"LAMMPS", `Loop time of (\S+)`, []string{"lmp", "-in", "in.peptide", "-log", "none"}},
		{"FFTW", `took (\S+)`, []string{fft, "64", "10"}},
		{"Quantum ESPRESSO", "", []string{"pw.x", "-in", "silicon.in"}},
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

func applications(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		all, err := b.realPrograms(ctx)
		if err == nil {
			_, err = b.sweep(ctx, fullBudget, networkFlags(hostfile, "--safety", "fast")...)
		}
		if err != nil {
			return err
		}
		show := func(args ...string) error {
			c, err := b.compare(ctx, args...)
			if err == nil {
				fmt.Printf("  %-24s %s, %s, %d pairs; %s\n", c.Name, c.Gain.Fine(), c.Outcome.Words(), c.Pairs, terminal.Side(c, c.Baseline))
			}
			return err
		}
		err = show("--name", "alltoall, protocols only", "--only", "protocols", "--hostfile", hostfile, "--collectives", "alltoall", "--sizes", "64KiB:512KiB", "--budget", "1m")
		for _, app := range all {
			err = errors.Join(err, show(slices.Concat([]string{"--name", app.name, "--metric", app.metric, "--safety", "fast", "--warmup", "0", "--budget", "90s", "--"}, b.acrossHosts(hostfile, app))...), b.tuneFor(ctx, app, hostfile))
		}
		if path := os.Getenv("BENCH_REPORT"); path != "" && err == nil {
			_, err = b.exec(ctx, program, "report", "--safety", "fast", "--output", path)
		}
		return err
	})
}

func (b bed) acrossHosts(hostfile string, app application) []string {
	return append([]string{"mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "4", "--wdir", b.folder}, app.command...)
}

func (b bed) tuneFor(ctx context.Context, program application, hostfile string) error {
	command := b.acrossHosts(hostfile, program)
	p, err := b.profile(ctx, program.name, command...)
	if err != nil {
		return err
	}
	safety := "fast"
	if len(p.BeyondFast) > 0 {
		safety = "strict"
	}
	tuned, err := decoded[app.Tuned](ctx, b, "app", "tune", program.name, "--hostfile", hostfile, "--safety", safety)
	if err != nil {
		return err
	}
	fmt.Printf("    %s", strings.ReplaceAll(terminal.Tuned(tuned, collectives.Safety(safety)), "\n", "\n    "))
	figure(program.name+": time over a full sweep's", tuned.Seconds/fullBudget.Seconds(), "<=", 0.25)
	c, err := b.compare(ctx, slices.Concat([]string{"--app", program.name, "--metric", program.metric, "--safety", safety, "--warmup", "0", "--budget", "90s", "--"}, command)...)
	if err == nil {
		fmt.Printf("  %s with env --app at %s, over the default: %s, %d pairs\n", program.name, safety, c.Gain.Fine(), c.Pairs)
	}
	return err
}

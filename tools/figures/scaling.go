package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"switchpoint/internal/app/scaling"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/tuning/profile"
)

// A growth is a program whose larger run is predicted from its small ones.
type growth struct {
	name, parameter, small, larger string
	// script runs in the bed's folder.
	script string
	// isUnseen says that the case was chosen before the method, and first run after it.
	isUnseen bool
}

const (
	onTwoRanks = "mpirun -n 2 "
	onAllHosts = "mpirun --hostfile hosts/hostfile --map-by node -n {ranks} "
	mdrun      = "gmx_mpi mdrun -pin off -nobackup -notunepme -dlb no "
)

var (
	inSize = []growth{
		{"LAMMPS, melt", "n", "16,24,32,40,48", "96", onTwoRanks + "lmp -in in.melt -var n {n} -log none", false},
		{"GROMACS", "n", "2,3,4,6,8", "16", onTwoRanks + mdrun + "-s w{n}.tpr", false},
		{"Quantum ESPRESSO, cutoff", "cutoff", "40,60,80,110,160", "320",
			"sed 's/ecutwfc = 40/ecutwfc = {cutoff}/' silicon.in >scaled.in; " + onTwoRanks + "pw.x -in scaled.in", false},
		{"FFTW", "n", "48,60,80,100,120", "240", onTwoRanks + "./fft {n} 6", false},
		{"LAMMPS, peptide", "n", "1,2,3,4", "8",
			`sed 's/^read_data.*/&\nreplicate {n} 1 1/; s/^run.*/run 10/' in.peptide >scaled.in; ` + onTwoRanks + "lmp -in scaled.in -log none", false},
		{"ScaLAPACK", "n", "800,1000,1300,1600,2000", "4000", onTwoRanks + "./lu {n}", true},
		{"LAMMPS, copper", "n", "6,8,10,12,14", "28", onTwoRanks + "lmp -in copper.in -var n {n} -log none", true},
		{"Quantum ESPRESSO, k-points", "n", "2,3,4,5,6", "12",
			"sed 's/^2 2 2/{n} {n} {n}/' silicon.in >scaled.in; " + onTwoRanks + "pw.x -in scaled.in", true},
	}
	// On an odd rank count FFTW takes another algorithm.
	inHosts = []growth{
		{"FFTW on hosts", profile.Ranks, "2,4,8", "16", onAllHosts + "./fft 128 2", false},
		{"LAMMPS on hosts", profile.Ranks, "2,4,8", "16", onAllHosts + "lmp -in in.melt -var n 20 -log none", false},
		{"GROMACS on hosts", profile.Ranks, "2,4,8", "16", onAllHosts + mdrun + "-npme 0 -nsteps 20 -s w4.tpr", true},
		{"ScaLAPACK on hosts", profile.Ranks, "2,4,8", "16", onAllHosts + "./lu 1200", true},
	}
)

// An outcome is a prediction beside what was then measured.
type outcome struct {
	growth
	predicted scaling.Estimate
	measured  float64
	byExtraP  float64
}

func (o outcome) offBy(seconds float64) float64 { return math.Abs(seconds/o.measured - 1) }

// predict fits a model to the small runs. They alternate with the larger one in
// rounds, since the machine's speed drifts by more than the error.
func (b bed) predict(ctx context.Context, g growth) (outcome, error) {
	const rounds = 5
	var fitted terminal.Scaling
	var times []float64
	command := func(script string) []string { return []string{"sh", "-ec", `cd "$0"; ` + script, b.folder} }
	for range rounds {
		run, errModel := b.exec(ctx, append([]string{program, "app", "model", g.name, "--json", "--repeat", "1",
			"--param", g.parameter + "=" + g.small, "--at", g.parameter + "=" + g.larger, "--"}, command(g.script)...)...)
		p, errRun := b.profile(ctx, g.name+", larger", command(strings.ReplaceAll(g.script, "{"+g.parameter+"}", g.larger))...)
		if err := cmp.Or(errModel, errRun, json.Unmarshal([]byte(run.output), &fitted)); err != nil {
			return outcome{}, err
		}
		times = append(times, p.Seconds)
	}
	byExtraP, err := b.byExtraP(ctx, g)
	o := outcome{g, fitted.Predictions[0].Seconds, stats.Median(times), byExtraP}
	fmt.Printf("    %s from %s=%s to %s: predicted %.3g s (%.3g to %.3g), measured %.3g s, off by %.0f%%; Extra-P by %.0f%%\n",
		g.name, g.parameter, g.small, g.larger, o.predicted.Value, o.predicted.Low, o.predicted.High, times, 100*o.offBy(o.predicted.Value), 100*o.offBy(byExtraP))
	return o, err
}

func (b bed) prepareGrowths(ctx context.Context) error {
	_, errPrograms := b.realPrograms(ctx)
	_, errLU := b.build(ctx, "lu", "-lscalapack-openmpi")
	_, errCopper := b.exec(ctx, "cp", "tools/figures/src/copper.in", b.folder)
	_, errWater := b.exec(ctx, "sh", "-ec", water, b.folder, "2", "3", "4", "6", "8", "16")
	_, errMemory := b.exec(ctx, program, "memory")
	_, errSweep := b.exec(ctx, program, "sweep", "--ranks", "2", "--collectives", "alltoall", "--budget", "20s")
	return errors.Join(errPrograms, errLU, errCopper, errWater, errMemory, errSweep)
}

func scalingErrors(ctx context.Context, b bed) error {
	fmt.Println("Predictions for runs left out of the fit, 2 ranks")
	var outcomes []outcome
	predictAll := func(b bed, growths []growth) error {
		for _, g := range growths {
			o, err := b.predict(ctx, g)
			if outcomes = append(outcomes, o); err != nil {
				return err
			}
		}
		return nil
	}
	err := b.prepareGrowths(ctx)
	if err == nil {
		err = predictAll(b, inSize)
	}
	if err == nil {
		err = b.onHosts(ctx, 16, func(b bed, hostfile string) error {
			if err := b.calibrate(ctx, hostfile, "4"); err != nil {
				return err
			}
			return predictAll(b, inHosts)
		})
	}
	if err == nil {
		judgePredictions(outcomes)
	}
	return err
}

func judgePredictions(outcomes []outcome) {
	var seen, unseen, extraP, widths []float64
	held := 0.0
	for _, o := range outcomes {
		if o.isUnseen {
			unseen = append(unseen, o.offBy(o.predicted.Value))
		} else {
			seen = append(seen, o.offBy(o.predicted.Value))
		}
		extraP = append(extraP, o.offBy(o.byExtraP))
		if widths = append(widths, o.predicted.Width()); o.predicted.Low <= o.measured && o.measured <= o.predicted.High {
			held++
		}
	}
	figure("mean error of the cases that the method was made on", stat.Mean(seen, nil), "<=", 0.1)
	figure("their largest error", slices.Max(seen), "<=", 0.2)
	figure("mean error of the unseen cases", stat.Mean(unseen, nil), "<=", 0.1)
	figure("their largest error", slices.Max(unseen), "<=", 0.2)
	figure(fmt.Sprintf("ranges that hold, of %d", len(outcomes)), held, ">=", 11)
	figure("their median width", stats.Median(widths), "<=", 1.5)
	if theirs := stat.Mean(extraP, nil); math.IsNaN(theirs) {
		fmt.Println("  NOT MEASURED: Extra-P's error, since extrap is not on the path")
	} else {
		figure("mean error of all, against Extra-P's", stat.Mean(slices.Concat(seen, unseen), nil), "<=", theirs)
	}
}

func layoutSpeed(ctx context.Context, b bed) error {
	fmt.Println("app layout")
	steady, err := b.build(ctx, "steady")
	names := strings.Fields("a b c d e")
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = b.exec(ctx, program, "app", "model", names[i], "--ranks", "1,2,3", "--repeat", "1", "--",
			"sh", "-c", fmt.Sprintf(`mpirun --oversubscribe -n {ranks} "$0" $((%d / {ranks}))`, 300*(i+1)), steady)
	}
	if err != nil {
		return err
	}
	run, err := b.exec(ctx, append([]string{program, "app", "layout", "--cores", "10000"}, names...)...)
	figure("5 components on 10,000 cores, seconds", run.took.Seconds(), "<=", 5)
	return err
}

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

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/report/terminal"
	"switchpoint/internal/tuning/profile"
)

// predict fits a model to small runs, and returns its error on a larger one. They
// come in rounds, since the machine's speed drifts by more than the error.
func (b bed) predict(ctx context.Context, name, parameter, small, larger string, command ...string) (offBy float64, err error) {
	const rounds = 5
	var fitted terminal.Scaling
	var times []float64
	words := strings.Split(strings.ReplaceAll(strings.Join(command, "\n"), "{"+parameter+"}", larger), "\n")
	for range rounds {
		run, errModel := b.exec(ctx, append([]string{program, "app", "model", name, "--json", "--repeat", "1",
			"--param", parameter + "=" + small, "--at", parameter + "=" + larger, "--"}, command...)...)
		p, errRun := b.profile(ctx, "left out", words...)
		if err := cmp.Or(errModel, errRun, json.Unmarshal([]byte(run.output), &fitted)); err != nil {
			return 0, err
		}
		times = append(times, p.Seconds)
	}
	predicted := fitted.Predictions[0].Seconds
	fmt.Printf("    %s from %s=%s to %s: predicted %.3g s (%.3g to %.3g), measured %.3g s; computation %s\n",
		name, parameter, small, larger, predicted.Value, predicted.Low, predicted.High, times, fitted.Computation.Formula)
	return math.Abs(predicted.Value/stats.Median(times) - 1), nil
}

func scalingErrors(ctx context.Context, b bed) error {
	fmt.Println("Predictions for runs left out of the fit, 2 ranks")
	apps, err := b.realPrograms(ctx)
	if err != nil {
		return err
	}
	if _, err := b.exec(ctx, "sh", "-ec", water, b.folder, "2", "3", "4", "6", "8", "16"); err != nil {
		return err
	}
	fft, launcher := apps[1].command[0], []string{"mpirun", "-n", "2", "--wdir", b.folder}
	melt, errMelt := b.predict(ctx, "LAMMPS", "n", "16,24,32,40,48", "96", append(launcher, "lmp", "-in", "in.melt", "-var", "n", "{n}", "-log", "none")...)
	box, errBox := b.predict(ctx, "GROMACS", "n", "2,3,4,6,8", "16",
		append(launcher, strings.Fields("gmx_mpi mdrun -s w{n}.tpr -pin off -nobackup -notunepme -dlb no")...)...)
	silicon, errSilicon := b.predict(ctx, "Quantum ESPRESSO", "cutoff", "40,60,80,110,160", "320",
		"sh", "-ec", `cd "$0"; sed 's/ecutwfc = 40/ecutwfc = {cutoff}/' silicon.in >scaled.in; mpirun -n 2 pw.x -in scaled.in`, b.folder)
	cube, errCube := b.predict(ctx, "FFTW", "n", "48,60,80,100,120", "240", append(launcher, fft, "{n}", "6")...)
	peptide, errPeptide := b.predict(ctx, "LAMMPS with PPPM", "n", "1,2,3,4", "8",
		"sh", "-ec", `cd "$0"; sed 's/^read_data.*/&\nreplicate {n} 1 1/; s/^run.*/run 10/' in.peptide >scaled.in; mpirun -n 2 lmp -in scaled.in -log none`, b.folder)
	if err := errors.Join(errMelt, errBox, errSilicon, errCube, errPeptide); err != nil {
		return err
	}
	all := []float64{melt, box, silicon}
	figure("mean error of the three applications", stat.Mean(all, nil), "<=", 0.1)
	figure("largest error of the three", slices.Max(all), "<=", 0.2)
	figure("error of LAMMPS with PPPM", peptide, "<=", 0.2)
	figure("error of FFTW, whose data outgrow the cache", cube, "<=", 0.2)
	return b.onHosts(ctx, 16, func(b bed, hostfile string) error {
		launcher := []string{"mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "{ranks}", "--wdir", b.folder}
		// On an odd rank count FFTW takes another algorithm.
		for name, command := range map[string][]string{"FFTW": {fft, "128", "2"}, "LAMMPS": strings.Fields("lmp -in in.melt -var n 20 -log none")} {
			offBy, err := b.predict(ctx, name+" on hosts", profile.Ranks, "2,4,8", "16", slices.Concat(launcher, command)...)
			if err != nil {
				return err
			}
			figure("error of "+name+" on twice the hosts", offBy, "<=", 0.2)
		}
		return nil
	})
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

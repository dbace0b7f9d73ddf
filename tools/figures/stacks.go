package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// installed returns the launcher of a library that make has installed.
func installed(library, launcher string) string {
	return filepath.Join(os.Getenv("SWITCHPOINT_TOOLS"), library, "bin", launcher)
}

func mpichFamily(ctx context.Context, b bed) (err error) {
	for _, b.mpirun = range []string{"mpirun.mpich", installed("mpich5", "mpirun"), installed("mvapich", "mpirun")} {
		err = errors.Join(err, b.onTwoCores(ctx, time.Minute, 1.1, 1))
	}
	return err
}

func intelMPI(ctx context.Context, b bed) error {
	b.mpirun = installed("intelmpi", "mpiexec")
	if _, err := os.Stat(b.mpirun); errors.Is(err, fs.ErrNotExist) {
		fmt.Println("Intel MPI\n  NOT MEASURED: 'make tools-intel' installs it, under its own licence")
		return nil
	}
	// Its launches are slow, and each preset needs its own. A minute does not get to the end.
	return b.onTwoCores(ctx, 3*time.Minute, 1.1, 1)
}

func han(ctx context.Context, b bed) error {
	const ops = "allreduce,bcast"
	b.mpirun = installed("openmpi5", "mpirun")
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		judge, err := b.build(ctx, "judge")
		if err == nil {
			_, err = b.sweep(ctx, 3*time.Minute, "--hostfile", hostfile, "--ranks", "8", "--ppn", "2", "--collectives", ops, "--sizes", "8:512KiB", "--safety", "fast")
		}
		base, strict, fast := newSide("default", ""), b.tunedSide("strict", "local"), b.tunedSide("fast", "local")
		for round := 0; round < networkRounds && err == nil; round++ {
			err = b.round(ctx, []*side{base, strict, fast}, b.mpirun, "--hostfile", hostfile, "-n", "8", judge, "5", ops, "400000")
		}
		if err != nil {
			return err
		}
		c := compare(base, fast, false)
		figure("Open MPI 5, 2 ranks a host, 400 kB: speed-up at fast", c.mean, ">=", 1.8)
		fmt.Printf("    the lesser of the two %.2f; strict gives %.3f\n", c.worstCell, compare(base, strict, false).mean)
		return nil
	})
}

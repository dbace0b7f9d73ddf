package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// The variables make each stack use the links, which UCX would otherwise pass by, and let four ranks share two cores.
func overLibfabric(ctx context.Context, b bed) error {
	b.mpirun = installed("mpich5", "mpirun")
	return b.judgeStack(ctx, "MPICH 5 over libfabric", 1.15, []string{"-hosts", "h1,h2,h3,h4"}, "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp",
		"MPIR_CVAR_CH4_PROGRESS_THROTTLE=1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=1", "MPIR_CVAR_ENABLE_HEAVY_YIELD=1")
}

func overUCX(ctx context.Context, b bed) error {
	b.mpirun = installed("openmpi5", "mpirun")
	return b.judgeStack(ctx, "Open MPI 5 over UCX", 1.15, []string{"--host", "h1,h2,h3,h4"},
		"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "UCX_TLS=tcp,self")
}

// judgeStack sweeps a stack on four hosts, and judges it as the part "net" does.
func (b bed) judgeStack(ctx context.Context, stack string, target float64, hosts []string, variables ...string) error {
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		b.prefix = slices.Concat(b.prefix, []string{"env"}, variables)
		judge, err := b.build(ctx, "judge")
		if err == nil {
			_, err = b.sweep(ctx, 4*time.Minute, networkFlags(hostfile, "--safety", "fast")...)
		}
		if err != nil {
			return err
		}
		command := slices.Concat([]string{b.mpirun}, hosts, []string{"-n", "4", judge, "5", networkOps, networkSizes})
		comparisons, err := b.judgeBy(ctx, command, b.tunedSide("fast", "local"), b.tunedSide("strict", "local"))
		if err != nil {
			return err
		}
		fast, strict := comparisons[0], comparisons[1]
		figure(stack+": speed-up at fast", fast.mean, ">=", target)
		figure(fmt.Sprintf("worst cell: %s of %d bytes", fast.worstAt.op, fast.worstAt.bytes), fast.worstCell, ">=", 0.9)
		fmt.Printf("    by size:%s; strict gives %.3f, and %.2f in its worst cell\n", fast.bySize, strict.mean, strict.worstCell)
		return nil
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/proc"
	"switchpoint/internal/stats"
)

func sharedMemory(ctx context.Context, b bed) error {
	const (
		ops   = "allgather,allreduce,alltoall,bcast,gather,reduce,reduce_scatter,scatter"
		sizes = "24,200,2000,6000,12000,24000,200000,1000000"
		cells = 8 * 8
		// The cores can stay at one distance for minutes.
		wanted, fewest, patience = 15, 5, 5 * time.Minute
	)
	fmt.Println("Shared memory, 2 ranks, 8 collectives")
	if err := b.sweep(ctx, time.Minute, "--ranks", "2", "--collectives", ops); err != nil {
		return err
	}
	if err := b.timeEnv(ctx); err != nil {
		return err
	}
	judge, err := b.buildJudge(ctx)
	if err != nil {
		return err
	}
	base, tuned := newSide("default", ""), tunedSide("strict")
	fixed := newSide("fixed", "export OMPI_MCA_btl_vader_eager_limit=16384")
	sides := []*side{base, tuned, fixed}
	for start := time.Now(); time.Since(start) < patience &&
		min(fewestLaunches(sides, cells, false), fewestLaunches(sides, cells, true)) < wanted; {
		if err := b.round(ctx, sides, "mpirun", "-n", "2", judge, "60", ops, sizes); err != nil {
			return err
		}
	}
	for _, distance := range []struct {
		name   string
		far    bool
		target float64
	}{{"near", false, 1.25}, {"far", true, 1.05}} {
		launches := fewestLaunches(sides, cells, distance.far)
		if launches < fewest {
			fmt.Printf("  %s cores: NOT MEASURED, as they were seldom met in %s\n", distance.name, patience)
			continue
		}
		c := compare(base, tuned, distance.far)
		figure(fmt.Sprintf("%s cores, speed-up (%d launches a side or more)", distance.name, launches), c.mean, ">=", distance.target)
		figure(distance.name+" cores, worst size", c.worstSize, ">=", 0.8)
		fmt.Printf("    by size:%s\n    worst cell %.2f; a fixed 16 KiB limit gives %.3f\n", c.bySize, c.worstCell, compare(base, fixed, distance.far).mean)
	}
	return nil
}

func network(ctx context.Context, b bed) (err error) {
	const ops, sizes, rounds = "allgather,allreduce,alltoall,bcast,reduce", "24000,100000,400000", 7
	fmt.Println("4 hosts at 100 Mbit/s (namespaces on one machine, oversubscribed), 5 collectives")
	if os.Geteuid() != 0 {
		fmt.Println("  NOT MEASURED: network namespaces need root")
		return nil
	}
	judge, err := b.buildJudge(ctx)
	if err != nil {
		return err
	}
	hosts := filepath.Join(b.folder, "hosts")
	if _, err := b.exec(ctx, "scripts/net-bed", "up", "4", "100mbit", hosts); err != nil {
		return err
	}
	defer func(outside bed) {
		_, down := outside.exec(context.WithoutCancel(ctx), "scripts/net-bed", "down", hosts)
		err = errors.Join(err, down)
	}(b)
	b.prefix = []string{"scripts/net-bed", "run", hosts}
	hostfile := filepath.Join(hosts, "hostfile")
	if err := b.sweep(ctx, 3*time.Minute, "--hostfile", hostfile, "--ranks", "4", "--ppn", "1", "--collectives", ops, "--sizes", "8:512KiB"); err != nil {
		return err
	}
	sides := []*side{newSide("default", ""), tunedSide("strict"), tunedSide("fast")}
	for range rounds {
		if err := b.round(ctx, sides, "mpirun", "--hostfile", hostfile, "--map-by", "node", "-n", "4", judge, "5", ops, sizes); err != nil {
			return err
		}
	}
	for i, target := range []float64{1.25, 1.58} {
		tuned := sides[i+1]
		c := compare(sides[0], tuned, false)
		figure(fmt.Sprintf("%s, speed-up (%d launches a side)", tuned.name, rounds), c.mean, ">=", target)
		figure(tuned.name+", worst cell", c.worstCell, ">=", 0.9)
		fmt.Printf("    by size:%s\n", c.bySize)
	}
	return nil
}

// sweep runs a sweep, and prints its time and its own process's peak memory.
func (b bed) sweep(ctx context.Context, budget time.Duration, flags ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	args := slices.Concat(b.prefix, []string{program, "sweep", "--budget", budget.String()}, flags)
	cmd := proc.Command(ctx, b.env(), args[0], args[1:]...)
	var output strings.Builder
	var stderr proc.Tail
	cmd.Stdout, cmd.Stderr = &output, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	peak := make(chan float64)
	go func() { peak <- peakMegabytes(cmd.Process.Pid) }()
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	took := time.Since(start)
	fmt.Printf("\n    %s\n", strings.ReplaceAll(output.String(), "\n", "\n    "))
	figure("sweep's time over its budget of "+budget.String(), took.Seconds()/budget.Seconds(), "<=", 1.1)
	figure("sweep's own peak memory, MB", <-peak, "<=", 100)
	return nil
}

// peakMegabytes follows a process to its end. Its resource usage would not do,
// since that includes its children's.
func peakMegabytes(pid int) (peak float64) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, alive := strings.Cut(string(status), "VmHWM:")
		if err != nil || !alive {
			return peak
		}
		var kibibytes float64
		if _, err := fmt.Sscan(rest, &kibibytes); err == nil {
			peak = kibibytes * 1024 / 1e6
		}
	}
}

func (b bed) timeEnv(ctx context.Context) error {
	var millis []float64
	for range 100 {
		run, err := b.exec(ctx, program, "env", "--require")
		if err != nil {
			return err
		}
		millis = append(millis, run.took.Seconds()*1000)
	}
	figure("env, median of 100 runs, ms", stats.Median(millis), "<=", 20)
	return nil
}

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

	"switchpoint/internal/cluster"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/sys/proc"
)

func sharedMemory(ctx context.Context, b bed) error {
	return b.onTwoCores(ctx, time.Minute, 1.25, 1.05, newSide("a fixed 16 KiB limit", "export OMPI_MCA_btl_vader_eager_limit=16384"))
}

// onTwoCores sweeps shared memory, and judges the result beside some rivals.
func (b bed) onTwoCores(ctx context.Context, budget time.Duration, nearTarget, farTarget float64, rivals ...*side) error {
	const (
		ops   = "allgather,allreduce,alltoall,bcast,gather,reduce,reduce_scatter,scatter"
		sizes = "24,200,2000,6000,12000,24000,200000,1000000"
		cells = 8 * 8
		// The cores can stay at one distance for minutes.
		wanted, fewest, patience = 15, 5, 90 * time.Second
	)
	fmt.Println("Shared memory, 2 ranks, 8 collectives:", b.mpirun)
	if _, err := b.sweep(ctx, budget, "--ranks", "2", "--collectives", ops); err != nil {
		return err
	}
	if err := b.logGPError(ctx, cluster.Local()); err != nil {
		return err
	}
	judge, err := b.build(ctx, "judge")
	if err != nil {
		return err
	}
	base, tuned := newSide("default", ""), b.tunedSide("strict", "local")
	sides := append([]*side{base, tuned}, rivals...)
	for start := time.Now(); time.Since(start) < patience &&
		min(fewestLaunches(sides, cells, false), fewestLaunches(sides, cells, true)) < wanted; {
		if err := b.round(ctx, sides, b.mpirun, "-n", "2", judge, "60", ops, sizes); err != nil {
			return err
		}
	}
	for _, distance := range []struct {
		name   string
		far    bool
		target float64
	}{{"near", false, nearTarget}, {"far", true, farTarget}} {
		launches := fewestLaunches(sides, cells, distance.far)
		if launches < fewest {
			fmt.Printf("  %s cores: NOT MEASURED, as they were seldom met in %s\n", distance.name, patience)
			continue
		}
		c := compare(base, tuned, distance.far)
		figure(fmt.Sprintf("%s cores, speed-up (%d launches a side or more)", distance.name, launches), c.mean, ">=", distance.target)
		figure(distance.name+" cores, worst size", c.worstSize, ">=", 0.8)
		fmt.Printf("    by size:%s\n    worst cell %.2f: %s of %d bytes\n", c.bySize, c.worstCell, c.worstAt.op, c.worstAt.bytes)
		for _, rival := range rivals {
			fmt.Printf("    %s gives %.3f\n", rival.name, compare(base, rival, distance.far).mean)
		}
	}
	return nil
}

const networkOps, networkSizes, networkRounds = "allgather,allreduce,alltoall,bcast,reduce", "24000,100000,400000", 7

const slowLinks = "100mbit"

func (b bed) onHosts(ctx context.Context, count int, work func(b bed, hostfile string) error) error {
	return b.onHostsAt(ctx, count, slowLinks, work)
}

// onHostsAt runs some work on the first of count hosts whose links have a rate.
func (b bed) onHostsAt(ctx context.Context, count int, rate string, work func(b bed, hostfile string) error) error {
	fmt.Printf("%d hosts at %s (namespaces on one machine, oversubscribed)\n", count, rate)
	if os.Geteuid() != 0 {
		fmt.Println("  NOT MEASURED: network namespaces need root")
		return nil
	}
	hosts := filepath.Join(b.folder, "hosts")
	if _, err := b.exec(ctx, "scripts/net-bed", "up", fmt.Sprint(count), rate, hosts); err != nil {
		return err
	}
	err := work(bed{b.folder, []string{"scripts/net-bed", "run", hosts}, b.mpirun}, filepath.Join(hosts, "hostfile"))
	_, down := b.exec(context.WithoutCancel(ctx), "scripts/net-bed", "down", hosts)
	return errors.Join(err, down)
}

func networkFlags(hostfile string, more ...string) []string {
	return append(more, "--hostfile", hostfile, "--ranks", "4", "--ppn", "1", "--collectives", networkOps, "--sizes", "8:512KiB")
}

// judgeNetwork returns how some sides compare with the default.
func (b bed) judgeNetwork(ctx context.Context, hostfile string, sides ...*side) ([]comparison, error) {
	return b.judgeOps(ctx, hostfile, networkOps, sides...)
}

func (b bed) judgeOps(ctx context.Context, hostfile, ops string, sides ...*side) ([]comparison, error) {
	return b.judgeOn(ctx, hostfile, 4, []string{"5", ops, networkSizes}, sides...)
}

// judgeOn gives the judge some arguments, and a rank on each of some hosts.
func (b bed) judgeOn(ctx context.Context, hostfile string, ranks int, args []string, sides ...*side) ([]comparison, error) {
	judge, err := b.build(ctx, "judge")
	if err != nil {
		return nil, err
	}
	return b.judgeBy(ctx, append([]string{b.mpirun, "--hostfile", hostfile, "--map-by", "node", "-n", fmt.Sprint(ranks), judge}, args...), sides...)
}

// judgeBy runs the judge's whole command under each side and the default.
func (b bed) judgeBy(ctx context.Context, command []string, sides ...*side) (_ []comparison, err error) {
	base := newSide("default", "")
	for round := 0; round < networkRounds && err == nil; round++ {
		err = b.round(ctx, append(sides, base), command...)
	}
	if err != nil {
		return nil, err
	}
	var comparisons []comparison
	for _, s := range sides {
		comparisons = append(comparisons, compare(base, s, false))
	}
	return comparisons, nil
}

func network(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		if _, err := b.sweep(ctx, 3*time.Minute, networkFlags(hostfile)...); err != nil {
			return err
		}
		hosts, err := cluster.ReadHostfile(hostfile)
		if err == nil {
			err = b.logGPError(ctx, hosts)
		}
		if err != nil {
			return err
		}
		sides := []*side{b.tunedSide("strict", "local"), b.tunedSide("fast", "local")}
		comparisons, err := b.judgeNetwork(ctx, hostfile, sides...)
		for i, c := range comparisons {
			figure(fmt.Sprintf("%s, speed-up (%d launches a side)", sides[i].name, networkRounds), c.mean, ">=", []float64{1.25, 1.58}[i])
			figure(sides[i].name+", worst cell", c.worstCell, ">=", 0.9)
			fmt.Printf("    by size:%s\n", c.bySize)
		}
		return err
	})
}

// knobs holds the eager limit at its default, on collectives that have no rule at strict.
func knobs(ctx context.Context, b bed) error {
	const ops = "allgather,alltoall"
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		config := filepath.Join(b.folder, "config.toml")
		err := os.WriteFile(config, []byte(`max_eager = "64KiB"`), 0o644)
		if err == nil {
			_, err = b.sweep(ctx, 2*time.Minute, append(networkFlags(hostfile, "--config", config), "--collectives", ops)...)
		}
		if err != nil {
			return err
		}
		comparisons, err := b.judgeOps(ctx, hostfile, ops, b.tunedSide("strict", "local"))
		for _, c := range comparisons {
			figure(fmt.Sprintf("strict, speed-up (%d launches a side)", networkRounds), c.mean, ">=", 1.25)
			figure("strict, worst cell", c.worstCell, ">=", 0.9)
			fmt.Printf("    by size:%s\n", c.bySize)
		}
		return err
	})
}

// guided compares whole sweeps, verification included, with and without the models.
func guided(ctx context.Context, b bed) error {
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		slow, err := b.sweep(ctx, 450*time.Second, networkFlags(hostfile, "--partition", "exhaustive", "--exhaustive", "--safety", "fast")...)
		if err != nil {
			return err
		}
		quick, err := b.sweep(ctx, (slow / 5).Truncate(time.Second), networkFlags(hostfile, "--partition", "guided", "--safety", "fast")...)
		if err != nil {
			return err
		}
		c, err := b.judgeNetwork(ctx, hostfile, b.tunedSide("fast", "exhaustive"), b.tunedSide("fast", "guided"))
		if err != nil {
			return err
		}
		fmt.Printf("    exhaustive: %.3f in %.0f s; guided: %.3f in %.0f s\n", c[0].mean, slow.Seconds(), c[1].mean, quick.Seconds())
		figure("guided over exhaustive, time", quick.Seconds()/slow.Seconds(), "<=", 0.2)
		figure("guided over exhaustive, speed-up at fast", c[1].mean/c[0].mean, ">=", 0.97)
		return nil
	})
}

// sweep runs a sweep, and prints its time and its own process's peak memory.
func (b bed) sweep(ctx context.Context, budget time.Duration, flags ...string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	args := slices.Concat(b.prefix, []string{program, "sweep", "--mpirun", b.mpirun, "--budget", budget.String()}, flags)
	cmd := proc.Command(ctx, b.env(), args[0], args[1:]...)
	var output strings.Builder
	var stderr proc.Tail
	cmd.Stdout, cmd.Stderr = &output, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	peak := make(chan float64)
	go func() { peak <- peakMegabytes(cmd.Process.Pid) }()
	if err := cmd.Wait(); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, &stderr)
	}
	took := time.Since(start)
	fmt.Printf("\n    %s\n", strings.ReplaceAll(output.String(), "\n", "\n    "))
	figure("sweep's time over its budget of "+budget.String(), took.Seconds()/budget.Seconds(), "<=", 1.1)
	figure("sweep's own peak memory, MB", <-peak, "<=", 100)
	return took, nil
}

// peakMegabytes follows a process to its end. Its resource usage would not do,
// since that includes its children's.
func peakMegabytes(pid int) (peak float64) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		now, alive := megabytes(pid, "VmHWM")
		if !alive {
			return peak
		}
		peak = now
	}
}

func megabytes(pid int, field string) (float64, bool) {
	bytes, alive := proc.Memory(pid, field)
	return float64(bytes) / 1e6, alive
}

func (b bed) timeCommand(ctx context.Context, targetMillis float64, args ...string) error {
	var millis []float64
	for range 100 {
		run, err := b.exec(ctx, append([]string{program}, args...)...)
		if err != nil {
			return err
		}
		millis = append(millis, run.took.Seconds()*1000)
	}
	figure(args[0]+", median of 100 runs, ms", stats.Median(millis), "<=", targetMillis)
	return nil
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"

	"switchpoint/internal/tuning/profile"
)

func (b bed) profile(ctx context.Context, name string, command ...string) (p profile.Profile, err error) {
	run, err := b.exec(ctx, append([]string{program, "app", "profile", "--json", "--name", name, "--"}, command...)...)
	return p, cmp.Or(err, json.Unmarshal([]byte(run.output), &p))
}

// picked runs a command, profiled or not, and returns a figure of its output.
func (b bed) picked(ctx context.Context, profiled bool, pattern string, command ...string) (float64, error) {
	if profiled {
		command = append([]string{program, "app", "profile", "--name", "overhead", "--"}, command...)
	}
	run, err := b.exec(ctx, command...)
	match := regexp.MustCompile(pattern).FindStringSubmatch(run.output)
	if err != nil || match == nil {
		return 0, cmp.Or(err, fmt.Errorf("no %s in %s", pattern, run.output))
	}
	return strconv.ParseFloat(match[1], 64)
}

// withAndWithout returns the lower quartiles of the figures of alternating runs, as
// neighbours slow a third of them down.
func (b bed) withAndWithout(ctx context.Context, pairs int, pattern string, command ...string) (with, without float64, err error) {
	var figures [2][]float64
	for range pairs {
		for _, side := range rand.Perm(2) {
			value, err := b.picked(ctx, side == 0, pattern, command...)
			if figures[side] = append(figures[side], value); err != nil {
				return 0, 0, err
			}
		}
	}
	return slices.Sorted(slices.Values(figures[0]))[pairs/4], slices.Sorted(slices.Values(figures[1]))[pairs/4], nil
}

func profilerOverhead(ctx context.Context, b bed) error {
	fmt.Println("The profiler")
	idle, errBuild := b.build(ctx, "idle")
	_, errInputs := b.realPrograms(ctx)
	if err := cmp.Or(errBuild, errInputs); err != nil {
		return err
	}
	with, without, errCall := b.withAndWithout(ctx, 5, `ns (\S+)`, "mpirun", "-n", "1", idle, "2000000")
	figure("nanoseconds added to a call", with-without, "<=", 100)
	short, errShort := b.picked(ctx, true, `kB (\S+)`, "mpirun", "-n", "1", idle, "300000")
	long, errLong := b.picked(ctx, true, `kB (\S+)`, "mpirun", "-n", "1", idle, "30000000")
	figure("memory after 100 times the calls, over before", long/short, "<=", 1.05)
	with, without, errLAMMPS := b.withAndWithout(ctx, 21, `Loop time of (\S+)`, "mpirun", "-n", "2", "--wdir", b.folder, "lmp", "-in", "in.melt", "-var", "n", "20", "-log", "none")
	figure("LAMMPS, loop time with over without (21 pairs)", with/without, "<=", 1.03)
	return errors.Join(errCall, errShort, errLong, errLAMMPS)
}

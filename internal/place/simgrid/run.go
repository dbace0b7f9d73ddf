// Package simgrid runs programs and traces in SimGrid's SMPI, on a platform made
// from a topology and the fitted costs of messages.
package simgrid

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/sys/usage"
)

// MostRanks keeps a simulation, which maps a copy of the program for each rank,
// within Linux's default limit on mappings.
const MostRanks = 4096

// DefaultMemory is the limit on a simulation that is given none.
const DefaultMemory = "4GiB"

// A Simulation is a machine with some ranks placed on it.
type Simulation struct {
	Machine topology.Machine
	Costs   p2p.Costs
	Slots   []cluster.Slot
	// Family is the library whose choice of algorithms is imitated, but for Algorithms.
	Family     string
	Algorithms []collectives.Algorithm
	// Timeout is real time, and MemoryBytes resident memory.
	Timeout     time.Duration
	MemoryBytes int64
	Env         []string
	// Output takes what the program prints.
	Output io.Writer
}

var simulatedTime = regexp.MustCompile(`Simulated time: (\S+) seconds`)

// Run runs a program that smpicc built, and returns the simulated seconds.
func (s Simulation) Run(ctx context.Context, command []string) (float64, error) {
	return s.inFolder(ctx, command, func(string) ([]string, error) { return nil, nil })
}

// Record runs a program for its trace.
func (s Simulation) Record(ctx context.Context, command []string) (*Trace, error) {
	folder, err := os.MkdirTemp("", "trace")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	index := filepath.Join(folder, "index")
	if _, err = s.inFolder(ctx, command, func(string) ([]string, error) {
		return []string{"tracing:yes", "tracing/smpi:yes", "tracing/smpi/format:TI", "tracing/smpi/computing:yes", "tracing/smpi/format/ti-one-file:yes", "tracing/filename:" + index}, nil
	}); err != nil {
		return nil, err
	}
	trace, err := ReadTrace(index)
	return &trace, err
}

// Replay returns the simulated seconds of a trace.
func (s Simulation) Replay(ctx context.Context, trace Trace) (float64, error) {
	return s.inFolder(ctx, nil, func(folder string) ([]string, error) {
		index, actions := filepath.Join(folder, "index"), filepath.Join(folder, "actions")
		return []string{"smpi/replay:" + index}, errors.Join(os.WriteFile(index, []byte(actions+"\n"), 0o600), os.WriteFile(actions, []byte(trace.Text), 0o600))
	})
}

// inFolder simulates a command, or without one a replay. Prepare returns more settings.
func (s Simulation) inFolder(ctx context.Context, command []string, prepare func(folder string) ([]string, error)) (float64, error) {
	if len(s.Slots) > MostRanks {
		return 0, usage.Mark(fmt.Errorf("a simulation has up to %d ranks, and this one %d: see 'switchpoint app model' for more", MostRanks, len(s.Slots)))
	}
	folder, err := os.MkdirTemp("", "simgrid")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	platform, errPlatform := s.platform()
	algorithms, errAlgorithms := s.algorithms()
	simulator, errSimulator := findSimulator(ctx, s.Env)
	settings, errPrepare := prepare(folder)
	program, errProgram := filepath.Join(filepath.Dir(simulator), "smpireplaymain"), error(nil)
	if command != nil {
		program, errProgram = findProgram(command[0])
		command = command[1:]
	}
	var hosts strings.Builder
	for _, slot := range s.Slots {
		fmt.Fprintf(&hosts, "n%d\n", slot.Node)
	}
	platformFile, hostfile := filepath.Join(folder, "platform.xml"), filepath.Join(folder, "hosts")
	if err := cmp.Or(errPlatform, errAlgorithms, errSimulator, errPrepare, errProgram,
		os.WriteFile(platformFile, []byte(platform), 0o600), os.WriteFile(hostfile, []byte(hosts.String()), 0o600)); err != nil {
		return 0, err
	}
	args := []string{program, "--log=xbt_cfg.thres:warning", "--log=smpi_config.thres:warning"}
	for _, setting := range slices.Concat(s.protocols(), algorithms, settings, []string{
		"smpi/privatization:dlopen", "smpi/display-timing:yes", fmt.Sprintf("smpi/host-speed:%gf", flops),
		fmt.Sprint("smpi/np:", len(s.Slots)), "smpi/hostfile:" + hostfile, "smpi/tmpdir:" + folder,
	}) {
		args = append(args, "--cfg="+setting)
	}
	return s.execute(ctx, simulator, slices.Concat(args, []string{platformFile}, command))
}

// findSimulator asks smpirun what it would start. Run itself, it would split
// and expand the program's arguments.
func findSimulator(ctx context.Context, env []string) (string, error) {
	if _, err := exec.LookPath("smpirun"); err != nil {
		return "", errors.New("simulating needs SimGrid's smpirun: install it (on Debian, libsimgrid-dev)")
	}
	output, err := proc.Output(ctx, env, "smpirun", "-wrapper", "echo", "-platform", "/proc/version", "PROGRAM")
	simulator, _, _ := strings.Cut(output, " PROGRAM")
	return simulator, err
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", usage.Mark(fmt.Errorf("cannot run the program: %w", err))
	}
	var libraries []string
	if file, err := elf.Open(path); err == nil {
		libraries, _ = file.ImportedLibraries() // then it has none
		file.Close()
	}
	if !slices.ContainsFunc(libraries, func(library string) bool { return strings.HasPrefix(library, "libsimgrid") }) {
		return "", usage.Mark(fmt.Errorf("%s was not built for SimGrid: build it with smpicc, smpicxx or smpif90 in place of mpicc, and give it without mpirun", name))
	}
	return filepath.Abs(path)
}

func (s Simulation) execute(ctx context.Context, simulator string, args []string) (float64, error) {
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limited, cancel := context.WithTimeoutCause(watched, s.Timeout, fmt.Errorf("the simulation was stopped after %s: raise --timeout, or simulate fewer ranks or steps", s.Timeout.Round(time.Millisecond)))
	defer cancel()
	var messages proc.Tail
	cmd := proc.Command(limited, s.Env, simulator, args...)
	cmd.Stdout, cmd.Stderr = s.Output, &messages
	err := proc.RunWatched(cmd, func(resident int64) {
		if resident > s.MemoryBytes {
			stop(fmt.Errorf("the simulation was stopped at %s of memory: raise --memory, or simulate fewer ranks", units.Bytes(int(s.MemoryBytes))))
		}
	})
	match := simulatedTime.FindStringSubmatch(messages.String())
	switch {
	case limited.Err() != nil:
		return 0, context.Cause(limited)
	case strings.Contains(messages.String(), "Deadlock") || strings.Contains(messages.String(), "Stalling SMPI"):
		return 0, errors.New("the simulated ranks deadlocked: check that each send has its receive, and that none leans on buffering")
	case err != nil || match == nil:
		return 0, fmt.Errorf("the simulation failed (%w)%s", cmp.Or(err, errors.New("it gave no time")), proc.Quote(messages.String()))
	}
	return strconv.ParseFloat(match[1], 64)
}

// Package races runs a program under Archer, which tells ThreadSanitizer how OpenMP
// orders accesses. A run counts as clean only if Archer is known to have watched it.
package races

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/usage"
)

// A Check is a command to be watched.
type Check struct {
	Command []string
	// Program is the command from the program on. All of it if it has no launcher.
	Program []string
	// Threads is each rank's, since one thread has no race.
	Threads, Repeats int
	Timeout          time.Duration
	// Folder is empty, and all hosts see it.
	Folder         string
	Env            []string
	Stdout, Stderr io.Writer
}

// A Result is all runs' distinct races.
type Result struct {
	Races []Race `json:"races"`
	// Clean says that there are none, and that every run was watched to its end.
	Clean   bool `json:"clean"`
	Threads int  `json:"threads"`
	Runs    int  `json:"runs"`
}

const howToBuild = "compile and link it with 'clang -g -fopenmp -fsanitize=thread', for MPI as 'OMPI_CC=clang mpicc' or 'mpicc -cc=clang'"

// wrapper gives each rank files of its own. The first shows that it was started at all.
var wrapper = `folder=$1 rank=` + libraries.RankInShell() + `
: >"$folder/tool.$rank" || exit
export OMP_NUM_THREADS="$2" OMP_TOOL=enabled OMP_TOOL_LIBRARIES="$4" OMP_TOOL_VERBOSE_INIT="$folder/tool.$rank"
export TSAN_OPTIONS="$3 log_path=\"$folder/races.$rank\""
shift 4
exec "$@"`

// Run returns the races that it found even with an error.
func (c Check) Run(ctx context.Context) (result Result, err error) {
	result = Result{Races: []Race{}, Threads: c.Threads}
	archer, err := inspect(c.Program[0])
	for ; result.Runs < c.Repeats && err == nil; result.Runs++ {
		folder := filepath.Join(c.Folder, strconv.Itoa(result.Runs))
		if err := os.Mkdir(folder, 0o755); err != nil {
			return result, err
		}
		failure := c.execute(ctx, folder, archer)
		// Without Archer, the reports are false.
		if err = watched(folder); err != nil && failure == nil {
			return result, err
		} else if err == nil {
			result.Races, err = collect(result.Races, folder)
		}
		err = cmp.Or(failure, err)
	}
	result.Clean = err == nil && len(result.Races) == 0
	return result, err
}

func (c Check) execute(ctx context.Context, folder, archer string) error {
	suppressions, err := c.writeSuppressions(folder)
	if err != nil {
		return err
	}
	// The user's options come first, so that ours count.
	options := environ.Get(c.Env, "TSAN_OPTIONS") + " ignore_noninstrumented_modules=0 report_bugs=1 exitcode=0 halt_on_error=0 history_size=7 color=never" +
		" detect_deadlocks=0 report_thread_leaks=0 report_signal_unsafe=0 suppress_equal_addresses=0" +
		` suppressions="` + suppressions + `" stack_trace_format="` + frameFormat + `"`
	command := slices.Concat(c.Command[:len(c.Command)-len(c.Program)], []string{"sh", "-c", wrapper, "sh", folder, strconv.Itoa(c.Threads), options, archer}, c.Program)
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	cmd := proc.Command(limited, environ.Unset(c.Env, "ARCHER_OPTIONS"), command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = c.Stdout, c.Stderr
	switch err := proc.Run(cmd); {
	case ctx.Err() != nil:
		return errors.New("interrupted, so the check is not complete")
	case limited.Err() != nil:
		return fmt.Errorf("the command did not end within %s, so the check is not complete: raise --timeout", c.Timeout)
	case err != nil:
		return fmt.Errorf("the command failed (%w), so the check is not complete", err)
	}
	return nil
}

var ownSuppressions = regexp.MustCompile(`suppressions=["']?([^"'\s:,]+)`)

// writeSuppressions hides the runtime's own locks, which would order accesses by chance.
// Ignoring all libraries, as Archer advises, would hide races in memcpy and memset too.
func (c Check) writeSuppressions(folder string) (path string, err error) {
	var own string
	if named := ownSuppressions.FindStringSubmatch(environ.Get(c.Env, "TSAN_OPTIONS")); named != nil {
		if own, err = textfile.Read(named[1], 1<<20); err != nil {
			return "", usage.Mark(fmt.Errorf("cannot read the suppressions in TSAN_OPTIONS: %w", err))
		}
	}
	path = filepath.Join(folder, "suppressions")
	return path, os.WriteFile(path, []byte("called_from_lib:libomp.so\ncalled_from_lib:libarcher.so\n"+own+"\n"), 0o644)
}

// watched checks the OpenMP runtimes' accounts of the tools that they loaded. A rank may run no OpenMP.
func watched(folder string) error {
	accounts, err := read(folder, "tool.")
	seen := false
	for name, text := range accounts {
		_, afterArcher, tried := strings.Cut(text, "libarcher")
		if text != "" && (!tried || !strings.Contains(afterArcher, "Tool was started")) {
			return usage.Mark(fmt.Errorf("rank %s ran without Archer, so nothing was checked: %s, and see that libarcher.so is installed (on Debian, in libomp-dev)", name, howToBuild))
		}
		seen = seen || text != ""
	}
	if err == nil && !seen {
		return usage.Mark(errors.New("the command never started LLVM's OpenMP runtime, so nothing was checked: " + howToBuild))
	}
	return err
}

func collect(races []Race, folder string) ([]Race, error) {
	logs, err := read(folder, "races.")
	reader := reader{}
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		rank := -1
		_, _ = fmt.Sscanf(name, "%d.", &rank) // it stays unknown
		races = reader.add(races, logs[name], rank)
	}
	return races, err
}

// read returns the files with a prefix, by the rest of their names.
func read(folder, prefix string) (map[string]string, error) {
	const maxLogBytes = 256 << 20
	texts := map[string]string{}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if rest, found := strings.CutPrefix(entry.Name(), prefix); found && err == nil {
			texts[rest], err = textfile.Read(filepath.Join(folder, entry.Name()), maxLogBytes)
		}
	}
	return texts, err
}

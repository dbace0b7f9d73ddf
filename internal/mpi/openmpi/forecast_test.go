package openmpi

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// layoutOf returns the zero layout for one that is unknown.
func layoutOf(l Library, args string, env ...string) tuning.Layout {
	if f := l.Forecast(strings.Fields(args), env, schedulers.For(env)); f.Doubt == nil {
		return f.Layout
	}
	return tuning.Layout{}
}

// The tests in e2e launch most kinds of command. These are those that they cannot.
func TestLayoutOfACommand(t *testing.T) {
	hostfile, pipe := write(t, "a slots=4 port=2222\nb slots=4 username=hpc\n"), filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]tuning.Layout{
		"-n 4 ./app -n 9": {Ranks: 4, PPN: 4},
		"--mca a b -x A -np 2 ./app : -n 3 ./other": {Ranks: 5, PPN: 5},
		"--hostfile " + hostfile + " -n 6 ./app":    {Ranks: 6, PPN: 4},
		"--hostfile=" + hostfile + " -N 3 ./app":    {Ranks: 6, PPN: 3},
		"--host me@a:2,a:2,b:4 ./app":               {Ranks: 8, PPN: 4},
		"--host a:2,a.example.org:2 ./app":          {},
		"--host a:2,10.0.0.1:2 ./app":               {},
		"--host a:1048576,b:1048576 ./app":          {},
		"--hostfile " + pipe + " -n 2 ./app":        {},
		"--app " + pipe:                             {},
		"--hostfile missing -n 2 ./app":             {},
		"--new-option 3 -n 2 ./app":                 {},
	} {
		if got := layoutOf(Library{}, args); got != want {
			t.Errorf("%s: got %v", args, got)
		}
	}
}

func TestAnotherSchedulersJob(t *testing.T) {
	nodes := write(t, "a\na\nb\nb\n")
	if got := layoutOf(Library{}, "-n 4 ./app", "PBS_NODEFILE="+nodes); got != (tuning.Layout{}) {
		t.Errorf("got %v", got)
	}
	if got := layoutOf(Library{}, "--hostfile "+nodes+" ./app", "PBS_NODEFILE="+nodes); got != (tuning.Layout{Ranks: 4, PPN: 2}) {
		t.Errorf("got %v", got)
	}
}

func TestTheSitesOwnFilesCount(t *testing.T) {
	for version, files := range map[string][3]string{
		"4.1.4":  {"openmpi-default-hostfile", "openmpi-mca-params.conf", "rmaps_base_mapping_policy = node"},
		"5.0.11": {"prte-default-hostfile", "prte-mca-params.conf", "rmaps_default_mapping_policy = node"},
	} {
		etc := t.TempDir()
		for name, text := range map[string]string{files[0]: "a slots=2\nb slots=2\n", files[1]: files[2]} {
			if err := os.WriteFile(filepath.Join(etc, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		identity := mpi.Identity{Version: version, Parts: []mpi.Part{{Path: filepath.Join(etc, "openmpi-mca-params.conf")}}}
		if got := layoutOf(New(mpi.Description{Identity: identity}), "-n 2 ./app"); got != (tuning.Layout{Ranks: 2, PPN: 1}) {
			t.Errorf("%s: got %v", version, got)
		}
	}
}

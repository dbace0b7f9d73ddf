package mpi

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Launcher is an mpirun, found but not yet run. Where a library has none, another of its programs stands in.
type Launcher struct{ Path, Program string }

// CrayVariable names the folder of the Cray MPICH that is loaded.
const CrayVariable = "CRAY_MPICH_DIR"

var standIns = []string{"ompi_info", "mpichversion"}

// FindLauncher finds a launcher by its path, or by its name on PATH. For "" it finds that of the library at hand.
func FindLauncher(name string) (Launcher, error) {
	if name == "" {
		name = usualLauncher()
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return Launcher{}, fmt.Errorf("no MPI launcher %q was found: load or install an MPI library "+
			"(on Debian: apt install openmpi-bin libopenmpi-dev), or give its path with --mpirun", name)
	}
	if path, err = filepath.Abs(path); err != nil {
		return Launcher{}, err
	}
	program, err := filepath.EvalSymlinks(path)
	return Launcher{path, program}, err
}

// usualLauncher goes by the first library on PATH, so that one without an mpirun is not taken for the system's.
// Cray's is on no PATH, and its launcher serves every version.
func usualLauncher() string {
	first := firstOnPath(append([]string{"mpirun"}, standIns...))
	if cray := os.Getenv(CrayVariable); cray != "" && (first == "" || strings.HasPrefix(first, "/opt/cray/") || strings.HasPrefix(first, cray)) {
		return filepath.Join(cray, "bin", "mpicc")
	}
	return cmp.Or(first, "mpirun")
}

func firstOnPath(names []string) string {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		for _, name := range names {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
				return path
			}
		}
	}
	return ""
}

// IsStandIn reports whether it is known by its name to start no ranks.
func (l Launcher) IsStandIn() bool {
	return slices.Contains(standIns, filepath.Base(l.Path))
}

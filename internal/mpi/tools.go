package mpi

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/usage"
)

// Tools are the programs by which a library is reached.
type Tools struct {
	Launcher Launcher
	// Mpicc is a name or a path, and may not exist.
	Mpicc string
	Env   []string
}

// FindMpicc returns the compiler's path.
func (t Tools) FindMpicc() (string, error) {
	path, err := exec.LookPath(t.Mpicc)
	if err != nil {
		return "", fmt.Errorf("no MPI compiler %q was found: install the library's development files "+
			"(on Debian: apt install libopenmpi-dev or libmpich-dev), or give its path with --mpicc", t.Mpicc)
	}
	return path, nil
}

// EnvFor returns the environment for a wrapper that runs some command. Those of
// conda-forge name a compiler that is not installed with them, which a variable replaces.
func (t Tools) EnvFor(command, variable string) []string {
	compiler, _, _ := strings.Cut(strings.TrimSpace(command), " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return environ.Set(t.Env, variable, "cc")
	}
	return t.Env
}

// Mismatch returns the error for a compiler of another library.
func (t Tools) Mismatch(evidence string) error {
	return usage.Mark(fmt.Errorf("the compiler %s and the launcher %s are from different libraries (%s): "+
		"name the launcher's own compiler with --mpicc", t.Mpicc, t.Launcher.Path, evidence))
}

// Unsupported returns the error for a library that is known by name only.
func (t Tools) Unsupported(name, supported string) error {
	return usage.Mark(fmt.Errorf("%s is %s, which is not supported: choose %s with --mpirun", t.Launcher.Path, name, supported))
}

// CheckLinkage catches two builds of one version, which no banner tells apart.
func (t Tools) CheckLinkage(ctx context.Context, library Identity, program string) error {
	objects, err := LinkedStack(ctx, t.Env, program)
	if object := Main(objects); err == nil && object != "" && !library.Has(object) {
		return t.Mismatch("programs load " + object)
	}
	return err
}

// Main returns the MPI library itself among a stack's objects, or "".
func Main(objects []string) string {
	if i := slices.IndexFunc(objects, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "libmpi") }); i >= 0 {
		return objects[i]
	}
	return ""
}

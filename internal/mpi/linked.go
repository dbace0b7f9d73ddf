package mpi

import (
	"context"
	"debug/elf"
	"path/filepath"
	"regexp"
	"slices"

	"switchpoint/internal/sys/proc"
)

// stackObject matches the lines of ldd's output for MPI, UCX and libfabric.
var stackObject = regexp.MustCompile(`(?m)^\s*lib(?:mpi|mpich|mpi_(?:cray|gnu|intel|nvidia|aocc|amd)\w*|open-pal|uc[pts]|fabric)\.so\S* => (/.*) \(0x`)

// LinkedStack returns the MPI, UCX and libfabric objects that programs load.
func LinkedStack(ctx context.Context, env []string, programs ...string) ([]string, error) {
	output, err := proc.Output(ctx, env, "ldd", programs...)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, match := range stackObject.FindAllStringSubmatch(output, -1) {
		paths = append(paths, filepath.Clean(match[1]))
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Sibling returns the tool that was installed with a launcher, if there is
// one. Debian tells libraries apart by a suffix, as in mpirun.openmpi.
func (l Launcher) Sibling(tool string) (string, bool) {
	for _, path := range []string{
		filepath.Join(filepath.Dir(l.Path), tool+filepath.Ext(l.Path)),
		filepath.Join(filepath.Dir(l.Program), tool),
		filepath.Join(filepath.Dir(l.Path), tool),
	} {
		if stamp(path) != "" {
			return path, true
		}
	}
	return "", false
}

// Constants returns the part of a shared object that holds its strings.
func Constants(path string) ([]byte, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var constants []byte
	for _, section := range file.Sections {
		if section.Name == ".rodata" || section.Name == ".data" {
			data, err := section.Data()
			if constants = append(constants, data...); err != nil {
				return nil, err
			}
		}
	}
	return constants, nil
}

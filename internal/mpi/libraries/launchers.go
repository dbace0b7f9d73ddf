package libraries

import (
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/mpi/hydra"
	"switchpoint/internal/mpi/openmpi"
)

// The files in which the libraries' launchers read where ranks go.
var (
	Rankfile    = openmpi.Rankfile
	Machinefile = hydra.Machinefile
)

// IsMpirun reports whether a program is named as libraries name their launchers.
func IsMpirun(program string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), ".")
	return slices.Contains([]string{"mpirun", "mpiexec", "orterun"}, name)
}

// CommandLine returns that of a scheduler's launcher or of a family, by its name, or nil.
func CommandLine(name string) cluster.CommandLine {
	if library, err := OfFamily(name); err == nil {
		return library
	}
	return schedulers.Launcher(name)
}

// CommandLineOf returns that of a command's launcher, or nil. An mpirun is taken for the family's.
func CommandLineOf(command []string, family string) cluster.CommandLine {
	if IsMpirun(command[0]) {
		return CommandLine(family)
	}
	return schedulers.Launcher(command[0])
}

// Program returns a command from the program on, if CommandLineOf knows its launcher.
func Program(command []string, family string) (program []string, isLauncher bool) {
	if line := CommandLineOf(command, family); line != nil {
		return line.Program(command[1:]), true
	}
	return nil, false
}

// RankInShell returns a shell's word for its own rank under any launcher, or "none".
func RankInShell() string {
	variables := append([]string{"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}, schedulers.RankVariables...)
	return "${" + strings.Join(variables, ":-${") + ":-none" + strings.Repeat("}", len(variables))
}

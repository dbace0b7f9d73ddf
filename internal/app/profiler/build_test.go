package profiler

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"switchpoint/internal/sys/cc"
	"switchpoint/internal/testbed"
)

func TestTheGeneratedWrappersCompileWithoutWarnings(t *testing.T) {
	for _, library := range []testbed.Library{testbed.OpenMPI4(t), testbed.MPICH4(t)} {
		if _, err := Build(t.Context(), cc.Compiler{Path: library.Mpicc, Env: testbed.Env(t), Flags: []string{"-O0", "-Wall", "-Wextra", "-Werror"}}, t.TempDir()); err != nil {
			t.Error(err)
		}
	}
}

// A wrapper that passed too few words on would damage its call.
func TestEachFunctionHasAsManyArgumentsAsTheHeaderSays(t *testing.T) {
	source := filepath.Join(t.TempDir(), "header.c")
	if err := os.WriteFile(source, []byte("#include <mpi.h>\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	header := testbed.Run(t, testbed.Env(t), testbed.OpenMPI4(t).Mpicc, "-E", source)
	types := map[rune]string{'n': "int ", 'N': "int ", 'd': "int dest", 'r': "int root", 'V': "int \\w+\\[", 't': "MPI_Datatype", 'T': "MPI_Datatype", 'c': "MPI_Comm", 'o': "MPI_Op", 'q': "MPI_Request"}
	for _, f := range functions() {
		var arguments []string
		for _, role := range f.Roles {
			arguments = append(arguments, `[^,()]*`+types[role]+`[^,()]*`)
		}
		if !regexp.MustCompile(` MPI_` + f.Name + `\(` + cmp.Or(strings.Join(arguments, ","), "void") + `\)`).MatchString(header) {
			t.Errorf("MPI_%s does not take %q", f.Name, f.Roles)
		}
	}
}

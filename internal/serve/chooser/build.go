// Package chooser tunes collectives call by call, through a library that is preloaded into a job's ranks.
//
// A rules file sees only a size and a rank count, so it must keep to what is right for any call. The
// chooser sees each call's operation, datatypes and nodes, and may therefore use any algorithm on those
// that it can vouch for. To the tuner it is one more library: the real one, with other candidates and
// another way to deploy them.
package chooser

import (
	"bytes"
	"context"
	"debug/elf"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/cc"
)

//go:embed src shim
var sources embed.FS

// The files that a job is given.
const (
	shimName   = "libswitchpoint-chooser.so"
	engineName = "libswitchpoint-engine.so"
	tableName  = "table"
)

// Binaries are the chooser as it was built for one library. The shim is preloaded, and loads the engine.
type Binaries struct{ Shim, Engine []byte }

// Build compiles the chooser, into cache if need be.
func Build(ctx context.Context, compiler cc.Compiler, library mpi.Description, cache string) (b Binaries, err error) {
	build := func(name string, files []cc.File, flags ...string) ([]byte, error) {
		path, err := compiler.Build(ctx, cache, name, files, append(flags, "-shared", "-fPIC", "-fvisibility=hidden")...)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}
	object, err := filepath.EvalSymlinks(mpi.Main(library.Paths()))
	if err != nil {
		return b, fmt.Errorf("the chooser needs a shared MPI library: %w", err)
	}
	files, err := cc.Read(sources, "src")
	if err != nil {
		return b, err
	}
	if b.Engine, err = build(engineName, files); err != nil {
		return b, err
	}
	if files, err = cc.Read(sources, "shim"); err != nil {
		return b, err
	}
	defines := fmt.Sprintf("#define MPI_LIBRARY %q\n#define LARGE_COUNTS %t\n", object, bytes.Contains(b.Engine, []byte("chooser_Bcast_c")))
	i := slices.IndexFunc(files, func(f cc.File) bool { return f.Name == "shim.c" })
	files[i].Text = defines + files[i].Text
	// Before the compiler's own flags, which may name the library.
	compiler.Flags = append([]string{"-Wl,--as-needed"}, compiler.Flags...)
	b.Shim, err = build(shimName, files, "-ldl")
	if err == nil && linksMPI(b.Shim) {
		err = fmt.Errorf("%s links MPI into everything, so the chooser would load it into every process: sweep without --per-call", compiler.Path)
	}
	return b, err
}

func linksMPI(object []byte) bool {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return false // no loader will take it either
	}
	needed, _ := file.ImportedLibraries()
	return slices.ContainsFunc(needed, func(name string) bool { return strings.HasPrefix(name, "libmpi") })
}

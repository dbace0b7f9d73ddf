package bench

import (
	"context"
	"embed"

	"switchpoint/internal/sys/cc"
)

//go:embed src
var sources embed.FS

// ProgramName is the file name of the built benchmark.
const ProgramName = "switchpoint-bench"

// A Compiler is an MPI library's C compiler.
type Compiler = cc.Compiler

// A File is a source that a Compiler builds.
type File = cc.File

// Build returns the path of the benchmark, compiling it into cache if need be.
func Build(ctx context.Context, compiler Compiler, cache string) (string, error) {
	files, err := cc.Read(sources, "src")
	if err != nil {
		return "", err
	}
	// Only the functions that it wraps are exported, for the library's plug-ins to find.
	return compiler.Build(ctx, cache, ProgramName, files, "-lm", "-lrt", "-ldl", "-rdynamic", "-fvisibility=hidden")
}

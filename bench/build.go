package bench

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"switchpoint/internal/proc"
)

//go:embed src
var sources embed.FS

// ProgramName is the file name of the built benchmark.
const ProgramName = "switchpoint-bench"

// A Compiler is an MPI library's C compiler.
type Compiler struct {
	Path string
	Env  []string
	// Flags follow the sources.
	Flags []string
	// Library is the fingerprint of the library that it links.
	Library string
}

// Build returns the path of the benchmark, compiling it into cache if need be.
func Build(ctx context.Context, compiler Compiler, cache string) (string, error) {
	names, err := fs.Glob(sources, "src/*")
	if err != nil {
		return "", err
	}
	// The code is compiled for the architecture's baseline, so processors of
	// one architecture can share it.
	key := sha256.New()
	fmt.Fprintln(key, compiler.Path, compiler.Flags, compiler.Library, runtime.GOARCH)
	for _, name := range names {
		text, err := sources.ReadFile(name)
		if err != nil {
			return "", err
		}
		key.Write(text)
	}
	program := filepath.Join(cache, fmt.Sprintf("%x", key.Sum(nil)[:8]), ProgramName)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := compile(ctx, compiler, program); err != nil {
		return "", fmt.Errorf("cannot build the benchmark: %w", err)
	}
	return program, nil
}

func compile(ctx context.Context, compiler Compiler, program string) error {
	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(program), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.CopyFS(scratch, sources); err != nil {
		return err
	}
	built := filepath.Join(scratch, "bench")
	args := []string{"-std=gnu11", "-O2", "-pthread", "-o", built}
	units, err := fs.Glob(sources, "src/*.c")
	if err != nil {
		return err
	}
	for _, unit := range units {
		args = append(args, filepath.Join(scratch, unit))
	}
	if _, err := proc.Output(ctx, compiler.Env, compiler.Path, slices.Concat(args, compiler.Flags, []string{"-lm", "-lrt"})...); err != nil {
		return err
	}
	return os.Rename(built, program)
}

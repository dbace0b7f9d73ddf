// Package cc compiles embedded C with an MPI library's compiler, once for each library.
package cc

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"switchpoint/internal/sys/proc"
)

// A Compiler is an MPI library's C compiler.
type Compiler struct {
	Path string
	Env  []string
	// Flags follow the sources.
	Flags []string
	// Library is the fingerprint of the library that it links.
	Library string
}

// A File is a source or a header.
type File struct{ Name, Text string }

// Read returns the files of an embedded folder.
func Read(sources fs.FS, folder string) (files []File, err error) {
	entries, err := fs.ReadDir(sources, folder)
	for _, entry := range entries {
		text, err := fs.ReadFile(sources, path.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, File{entry.Name(), string(text)})
	}
	return files, err
}

// Build returns the path of what some files make, compiling it into cache if need be.
func (c Compiler) Build(ctx context.Context, cache, name string, files []File, flags ...string) (string, error) {
	// The code is compiled for the architecture's baseline, so processors of
	// one architecture can share it.
	key := sha256.New()
	fmt.Fprintln(key, c.Path, c.Flags, c.Library, runtime.GOARCH, files, flags)
	target := filepath.Join(cache, fmt.Sprintf("%x", key.Sum(nil)[:8]), name)
	if _, err := os.Stat(target); err == nil {
		return target, nil
	}
	if err := c.compile(ctx, target, files, flags); err != nil {
		return "", fmt.Errorf("cannot build %s: %w", name, err)
	}
	return target, nil
}

func (c Compiler) compile(ctx context.Context, target string, files []File, flags []string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(target), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	built := filepath.Join(scratch, "built")
	args := []string{"-std=gnu11", "-O2", "-pthread", "-o", built}
	for _, file := range files {
		source := filepath.Join(scratch, file.Name)
		if err := os.WriteFile(source, []byte(file.Text), 0o644); err != nil {
			return err
		}
		if filepath.Ext(source) == ".c" {
			args = append(args, source)
		}
	}
	if _, err := proc.Output(ctx, c.Env, c.Path, slices.Concat(args, c.Flags, flags)...); err != nil {
		return err
	}
	return os.Rename(built, target)
}

// Package profiler builds the library that is preloaded into a program's ranks,
// and reads what they leave.
package profiler

import (
	"context"
	"embed"
	"path/filepath"
	"strings"
	"text/template"

	"switchpoint/internal/sys/cc"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

var (
	//go:embed src
	sources embed.FS
	//go:embed wrappers.c.tmpl
	wrappersTemplate string
)

const libraryName = "libswitchpoint-profiler.so"

// wrappers returns the C source that the table of functions makes.
func wrappers() (string, error) {
	var text strings.Builder
	err := template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(wrappersTemplate)).Execute(&text, functions())
	return text.String(), err
}

// Build returns the path of the library, compiling it into cache if need be.
func Build(ctx context.Context, compiler cc.Compiler, cache string) (string, error) {
	files, err := cc.Read(sources, "src")
	if err != nil {
		return "", err
	}
	generated, err := wrappers()
	if err != nil {
		return "", err
	}
	files = append(files, cc.File{Name: "wrappers.c", Text: generated})
	return compiler.Build(ctx, cache, libraryName, files, "-shared", "-fPIC", "-fvisibility=hidden", "-fexceptions", "-ldl")
}

// Variables returns what ranks need, beside their environment, to record into a
// folder. Object is the MPI library that the profiler was built for.
func Variables(env []string, profiler, object, folder string) []tuning.Variable {
	// LD_PRELOAD cannot hold a path with spaces.
	before := func(first, name string) tuning.Variable {
		return tuning.Variable{Name: name, Value: environ.Before(env, name, first)}
	}
	return []tuning.Variable{
		before(filepath.Dir(profiler), "LD_LIBRARY_PATH"), before(libraryName, "LD_PRELOAD"),
		{Name: "SWITCHPOINT_PROFILE_FOLDER", Value: folder}, {Name: "SWITCHPOINT_PROFILE_LIBRARY", Value: object},
	}
}

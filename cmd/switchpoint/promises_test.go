package main

import (
	"context"
	"errors"
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const moduleRoot = "../.."

// surface lists what users' scripts and files can name. Each entry is a kind and then
// names that belong together: a command's flags, a table's keys, an object's fields.
func surface(t *testing.T) (entries [][]string) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		entry := []string{strings.ReplaceAll(cmd.CommandPath(), " ", "/")}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			entry = append(entry, "--"+flag.Name+strings.TrimSuffix("/"+flag.Shorthand, "/"))
		})
		entries = append(entries, entry)
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newRootCommand(newCLI(nil, nil, io.Discard, io.Discard)))

	type place struct{ folder, name string }
	folders, named := map[*ast.StructType]string{}, map[place]*ast.StructType{}
	err := filepath.WalkDir(moduleRoot, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "figures") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		for node := range ast.Preorder(file) {
			if literal, is := node.(*ast.BasicLit); is && strings.HasPrefix(literal.Value, `"/`) && strings.HasSuffix(path, "daemon/http.go") {
				entries = append(entries, []string{"route", literal.Value})
			} else if object, is := node.(*ast.StructType); is {
				folders[object] = filepath.Dir(path)
			} else if spec, is := node.(*ast.TypeSpec); is {
				named[place{filepath.Dir(path), spec.Name.Name}], _ = spec.Type.(*ast.StructType)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	// An object also has the fields of the package's structs that it embeds.
	for object, folder := range folders {
		whole := &ast.StructType{Fields: &ast.FieldList{List: slices.Clone(object.Fields.List)}}
		for _, field := range object.Fields.List {
			if name, is := field.Type.(*ast.Ident); is && field.Names == nil && field.Tag == nil && named[place{folder, name.Name}] != nil {
				whole.Fields.List = append(whole.Fields.List, named[place{folder, name.Name}].Fields.List...)
			}
		}
		entries = append(entries, tags(whole, "json"), tags(whole, "toml"))
	}
	return slices.DeleteFunc(entries, func(entry []string) bool { return len(entry) == 0 })
}

func tags(object *ast.StructType, kind string) []string {
	entry := []string{kind}
	for _, field := range object.Fields.List {
		if field.Tag == nil {
			continue
		}
		if name, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get(kind), ","); name != "" && name != "-" {
			entry = append(entry, name)
		}
	}
	if len(entry) == 1 {
		return nil
	}
	return entry
}

func released(t *testing.T, name string) []string {
	paths, _ := filepath.Glob("testdata/released/*/" + name)
	if len(paths) == 0 {
		t.Fatal("no release has a", name)
	}
	return paths
}

var freeze = flag.String("freeze", "", "write what a release of this name offers into testdata/released")

func TestReleasedNamesAreKept(t *testing.T) {
	now := surface(t)
	if *freeze != "" {
		freezeRelease(t, now)
	}
	for _, path := range released(t, "surface.txt") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if !slices.ContainsFunc(now, func(entry []string) bool {
				return !slices.ContainsFunc(strings.Fields(line), func(name string) bool { return !slices.Contains(entry, name) })
			}) {
				t.Errorf("%s: some of these are gone: %s", path, line)
			}
		}
	}
}

func freezeRelease(t *testing.T, entries [][]string) {
	var lines []string
	for _, entry := range entries {
		lines = append(lines, strings.Join(entry, " ")+"\n")
	}
	folder := filepath.Join("testdata/released", *freeze)
	slices.Sort(lines)
	t.Setenv("GOFLAGS", "-trimpath")
	if err := os.Mkdir(folder, 0o755); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(filepath.Join(folder, "surface.txt"), []byte(strings.Join(slices.Compact(lines), "")), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bench", "collectives", "protocols", "store", "tuner"} {
		goIn(t, ".", "tool", "apidiff", "-w", filepath.Join(folder, name+".api"), "switchpoint/"+name)
	}
}

func goIn(t *testing.T, folder string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = folder, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

var (
	changed        = regexp.MustCompile(`changed from (.*) to (.*)`)
	internalFolder = regexp.MustCompile(`switchpoint/internal/(\w+/)*`)
)

func TestReleasedPackagesStayCompatible(t *testing.T) {
	for _, path := range released(t, "*.api") {
		name := strings.TrimSuffix(filepath.Base(path), ".api")
		for change := range strings.Lines(goIn(t, ".", "tool", "apidiff", "-incompatible", path, "switchpoint/"+name)) {
			// An internal package may move, since no outside program can import it.
			if sides := changed.FindStringSubmatch(internalFolder.ReplaceAllString(change, "")); sides == nil || sides[1] != sides[2] {
				t.Errorf("%s: %s", path, change)
			}
		}
	}
}

var publicPackages = []string{"bench", "collectives", "protocols", "store", "tuner"}

func TestAnOutsideModuleCompilesTheExamples(t *testing.T) {
	outside := t.TempDir()
	ours, err := filepath.Abs(moduleRoot)
	for _, name := range publicPackages {
		example, errRead := os.ReadFile(filepath.Join(moduleRoot, name, "example_test.go"))
		err = errors.Join(err, errRead, os.Mkdir(filepath.Join(outside, name), 0o755), os.WriteFile(filepath.Join(outside, name, "example_test.go"), example, 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	goIn(t, outside, "mod", "init", "example.org/outside")
	goIn(t, outside, "work", "init", ".", ours)
	goIn(t, outside, "test", "-vet=off", "-run", "^$", "./...")
}

// An outside program can name a type only if a public package declares it, or an alias of it.
func TestEveryPublicTypeCanBeNamed(t *testing.T) {
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(goIn(t, moduleRoot, "list", "-export", "-f", "{{.Export}}", path)))
	})
	var queue []types.Type
	nameable, seen := map[types.Type]bool{}, map[types.Type]bool{}
	for _, name := range publicPackages {
		public, err := packages.Import("switchpoint/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range slices.DeleteFunc(public.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			object := public.Scope().Lookup(name)
			if _, is := object.(*types.TypeName); is {
				nameable[types.Unalias(object.Type())] = true
			}
			queue = append(queue, object.Type())
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		typ := types.Unalias(queue[0])
		named, isNamed := typ.(*types.Named)
		if seen[typ] || isNamed && !strings.HasPrefix(named.String(), "switchpoint/") {
			continue
		} else if isNamed && !nameable[typ] {
			t.Error(typ, "needs an alias in a public package")
		}
		seen[typ], queue = true, append(queue, partsOf(typ)...)
	}
}

func partsOf(typ types.Type) (parts []types.Type) {
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if method.Obj().Exported() {
			parts = append(parts, method.Type())
		}
	}
	switch typ := typ.Underlying().(type) {
	case *types.Struct:
		for field := range typ.Fields() {
			if field.Exported() {
				parts = append(parts, field.Type())
			}
		}
	case *types.Interface:
		for method := range typ.Methods() {
			parts = append(parts, method.Type())
		}
	case *types.Signature:
		for _, variable := range slices.AppendSeq(slices.Collect(typ.Params().Variables()), typ.Results().Variables()) {
			parts = append(parts, variable.Type())
		}
	case *types.Map:
		parts = append(parts, typ.Key(), typ.Elem())
	case interface{ Elem() types.Type }:
		parts = append(parts, typ.Elem())
	}
	return parts
}

package races

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/sys/usage"
)

// An object is what a program or a library says of itself. Each list is empty where it has none.
type object struct{ libraries, folders, symbols, exported []string }

func readObject(path string) (o object) {
	file, err := elf.Open(path)
	if err != nil {
		return o
	}
	defer file.Close()
	names := func(symbols []elf.Symbol, _ error) (names []string) {
		for _, s := range symbols {
			names = append(names, s.Name)
		}
		return names
	}
	o.libraries, _ = file.ImportedLibraries()
	o.folders, _ = file.DynString(elf.DT_RUNPATH)
	o.symbols, o.exported = names(file.Symbols()), names(file.DynamicSymbols())
	return o
}

func (o object) links(prefix string) bool {
	return slices.ContainsFunc(o.libraries, func(library string) bool { return strings.HasPrefix(library, prefix) })
}

// isInstrumented looks for the constructor that clang gives each such file, unless the object is stripped.
func (o object) isInstrumented() bool {
	return slices.Contains(o.symbols, "tsan.module_ctor") || len(o.symbols) == 0 && slices.Contains(o.exported, "__tsan_init")
}

// intercepts reports whether a function is the sanitizer's stand-in for one such as memcpy.
func (o object) intercepts(function string) bool {
	return slices.Contains(o.exported, "__interceptor_"+function) ||
		slices.ContainsFunc([]string{"__interceptor_", "__tsan", "operator new", "operator delete"}, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// inspect refuses early a program that cannot be watched, and returns where Archer
// is if the runtime may not find it. A script passes, to be judged by its run.
func inspect(name string) (archer string, err error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", usage.Mark(fmt.Errorf("cannot run the program: %w", err))
	}
	o := readObject(path)
	if o.links("libgomp") || (o.links("libomp") || o.links("libmpi")) && !o.isInstrumented() {
		return "", usage.Mark(fmt.Errorf("%s was not built for Archer, so nothing was checked: %s", name, howToBuild))
	}
	for _, folder := range filepath.SplitList(strings.Join(o.folders, ":")) {
		if _, err := os.Stat(filepath.Join(folder, "libarcher.so")); err == nil {
			return filepath.Join(folder, "libarcher.so"), nil
		}
	}
	return "", nil
}

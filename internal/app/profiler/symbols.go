package profiler

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"sort"

	"github.com/ianlancetaylor/demangle"
)

// symbols are the functions of the objects seen so far, by address.
type symbols map[string][]elf.Symbol

// name returns the function at an address of an object, or the object's own name.
func (s symbols) name(path string, address uint64) string {
	table, seen := s[path]
	if !seen {
		table = readSymbols(path)
		s[path] = table
	}
	i := sort.Search(len(table), func(i int) bool { return table[i].Value > address }) - 1
	switch {
	case path == "-":
		return "(unknown code)"
	case i < 0 || address >= table[i].Value+table[i].Size:
		return "(unnamed, in " + filepath.Base(path) + ")"
	}
	return demangle.Filter(table[i].Name, demangle.NoParams, demangle.NoTemplateParams)
}

// source is name, with the line if the object has debugging information.
func (s symbols) source(path string, address uint64) string {
	name := s.name(path, address)
	file, err := elf.Open(path)
	if err != nil {
		return name
	}
	defer file.Close()
	if line, found := lineAt(file, address); found {
		return fmt.Sprintf("%s (%s:%d)", name, filepath.Base(line.File.Name), line.Line)
	}
	return fmt.Sprintf("%s (0x%x)", name, address)
}

func lineAt(file *elf.File, address uint64) (line dwarf.LineEntry, found bool) {
	data, err := file.DWARF()
	if err != nil {
		return line, false
	}
	unit, err := data.Reader().SeekPC(address)
	if err != nil {
		return line, false
	}
	lines, _ := data.LineReader(unit) // then there are none
	found = lines != nil && lines.SeekPC(address, &line) == nil && line.File != nil
	return line, found
}

func readSymbols(path string) []elf.Symbol {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	own, _ := file.Symbols() // a stripped object has only those that it exports
	exported, _ := file.DynamicSymbols()
	table := slices.DeleteFunc(append(own, exported...), func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	slices.SortStableFunc(table, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return table
}

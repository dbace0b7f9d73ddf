package topology

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
)

// A wiring is one of Slurm's topologies, as its file has it.
type wiring struct {
	switches, blocks []entry
	blockSizes       []int
	// names counts the members of all lists.
	names int
}

// An entry is one switch or block.
type entry struct {
	line            int
	name            string
	nodes, switches []string
}

var (
	spacedSign = regexp.MustCompile(`\s*=\s*`)
	yamlStart  = regexp.MustCompile(`^(\s|#[^\n]*\n)*([-\[]|%YAML)`)
)

// ParseSlurm reads a topology.conf, a topology.yaml, or what "scontrol show topology" prints. Of
// several topologies it takes the named one, or else the default. Errors begin with a line's number.
func ParseSlurm(text, name string) (Machine, error) {
	read := readConf
	if yamlStart.MatchString(text) {
		read = readYAML
	}
	w, err := read(text, name)
	switch {
	case err != nil:
		return Machine{}, err
	case len(w.switches) > 0 && len(w.blocks) > 0:
		return Machine{}, fmt.Errorf("%d: there are both switches and blocks, and Slurm reads only one kind: remove the other", w.blocks[0].line)
	case len(w.blocks) > 0:
		return w.blockMachine()
	}
	return w.switchMachine()
}

// expand reads a list of names.
func (w *wiring) expand(list string) ([]string, error) {
	if list == "(null)" {
		return nil, nil
	}
	names, err := cluster.Expand(list)
	if w.names += len(names); w.names > 16*cluster.MaxNodes {
		return nil, fmt.Errorf("the lists are too long: the limit is %d nodes", cluster.MaxNodes)
	}
	return names, err
}

func readConf(text, name string) (w wiring, err error) {
	if name != "" {
		return w, fmt.Errorf("1: only a topology.yaml names its topologies: leave @%s out", name)
	}
	var continued strings.Builder
	for i, line := range strings.Split(text+"\n", "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, goesOn := strings.CutSuffix(strings.TrimRight(line, " \t\r"), `\`)
		if continued.WriteString(line); goesOn {
			continue
		}
		if err := w.readLine(i+1, continued.String()); err != nil {
			return w, fmt.Errorf("%d: %w", i+1, err)
		}
		continued.Reset()
	}
	return w, nil
}

func (w *wiring) readLine(number int, line string) (err error) {
	e, kind := entry{line: number}, ""
	for _, field := range strings.Fields(spacedSign.ReplaceAllString(line, "=")) {
		key, value, _ := strings.Cut(field, "=")
		switch key, value = strings.ToLower(key), strings.Trim(value, `"`); key {
		case "switchname", "blockname", "aggregatedblock":
			e.name, kind = value, key
		case "nodes":
			e.nodes, err = w.expand(value)
		case "switches":
			e.switches, err = w.expand(value)
		// scontrol gives each block's own size.
		case "blocksizes", "blocksize":
			err = w.addSizes(strings.Split(value, ","))
		case "linkspeed", "level", "blockindex":
		case "include":
			err = errors.New("an Include is not followed: put the other file's lines here, or save what 'scontrol show topology' prints")
		case "ringname":
			err = errRings
		default:
			err = fmt.Errorf("cannot read %.40q: a line has SwitchName or BlockName, and Nodes or Switches", field)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case e.name == "" && len(e.nodes)+len(e.switches) > 0:
		return errors.New("a line needs both a SwitchName, and Nodes or Switches")
	case kind == "switchname":
		w.switches = append(w.switches, e)
	case kind == "blockname":
		w.blocks = append(w.blocks, e)
	}
	return nil
}

var errRings = errors.New("rings and tori are not read from Slurm's files: give one as --topology torus:SHAPE@NODES, such as torus:16x64@n[01-16]")

func (w *wiring) addSizes(texts []string) error {
	for _, text := range texts {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 || size > 16*cluster.MaxNodes {
			return fmt.Errorf("bad block size %.20q: give numbers of nodes, like BlockSizes=4,16", text)
		} else if last := len(w.blockSizes) - 1; last >= 0 && size == w.blockSizes[last] {
			continue
		} else if last >= 0 && (size%w.blockSizes[last] != 0 || size/w.blockSizes[last]&(size/w.blockSizes[last]-1) != 0) {
			return fmt.Errorf("the block size %d is not %d times a power of two, so Slurm refuses it", size, w.blockSizes[last])
		}
		w.blockSizes = append(w.blockSizes, size)
	}
	return nil
}

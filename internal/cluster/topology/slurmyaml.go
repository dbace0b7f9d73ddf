package topology

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxYAMLBytes = 4 << 20

type yamlTopology struct {
	Name      string `yaml:"topology"`
	IsDefault bool   `yaml:"cluster_default"`
	Tree      *struct{ Switches []yamlEntry }
	Block     *struct {
		Sizes  yamlList `yaml:"block_sizes"`
		Blocks []yamlEntry
	}
	Flat, Ring, Torus3d yaml.Node
}

type yamlEntry struct {
	Switch, Block   yaml.Node
	Nodes, Children yamlList
	Others          map[string]yaml.Node `yaml:",inline"`
}

// A yamlList may be written as a sequence, or with commas.
type yamlList string

func (l *yamlList) UnmarshalYAML(node *yaml.Node) (err error) {
	items := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		err = node.Decode(&items)
	}
	*l = yamlList(strings.Join(items, ","))
	return err
}

var yamlLine = regexp.MustCompile(`line (\d+): (.*)`)

func readYAML(text, name string) (w wiring, err error) {
	if len(text) > maxYAMLBytes {
		return w, errors.New("1: a topology.yaml may have 4 MiB: keep only the topology that is needed")
	}
	var all []yamlTopology
	if err := yaml.Unmarshal([]byte(text), &all); err != nil {
		if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
			return w, fmt.Errorf("%s: %.200s: see topology.yaml(5)", match[1], match[2])
		}
		return w, fmt.Errorf("1: %w", err)
	}
	i := slices.IndexFunc(all, func(t yamlTopology) bool {
		return name == "" && (t.IsDefault || len(all) == 1) || name != "" && t.Name == name
	})
	if i < 0 {
		var names []string
		for _, t := range all {
			names = append(names, t.Name)
		}
		return w, fmt.Errorf("1: choose a topology by adding @NAME to the file's name: it has %.200s", fmt.Sprint(names))
	}
	switch t := all[i]; {
	case t.Tree != nil:
		w.switches, err = w.entries(t.Tree.Switches)
	case t.Block != nil:
		if w.blocks, err = w.entries(t.Block.Blocks); err == nil && t.Block.Sizes != "" {
			if err = w.addSizes(strings.Split(string(t.Block.Sizes), ",")); err != nil {
				err = fmt.Errorf("1: %w", err)
			}
		}
	case t.Ring.Line+t.Torus3d.Line > 0:
		err = fmt.Errorf("%d: %w", t.Ring.Line+t.Torus3d.Line, errRings)
	default:
		err = fmt.Errorf("%d: the topology %.40q has no tree or blocks, and so names no nodes: choose another with @NAME, or give --topology hosts:FILE", max(t.Flat.Line, 1), t.Name)
	}
	return w, err
}

func (w *wiring) entries(listed []yamlEntry) (entries []entry, err error) {
	for _, y := range listed {
		e := entry{line: max(y.Switch.Line, y.Block.Line, 1), name: y.Switch.Value + y.Block.Value}
		for key, value := range y.Others {
			return nil, fmt.Errorf("%d: cannot read %.40q: an entry has switch or block, and nodes or children", value.Line, key)
		}
		var errNodes, errSwitches error
		e.nodes, errNodes = w.expand(string(y.Nodes))
		e.switches, errSwitches = w.expand(string(y.Children))
		if err = errors.Join(errNodes, errSwitches); e.name == "" {
			err = errors.New("an entry has no name: give it a switch or block")
		}
		if err != nil {
			return nil, fmt.Errorf("%d: %w", e.line, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

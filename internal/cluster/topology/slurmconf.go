package topology

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
)

// A switchLine is one switch or block of a topology.conf.
type switchLine struct {
	line            int
	name            string
	nodes, switches []string
}

var spacedSign = regexp.MustCompile(`\s*=\s*`)

// ParseSwitches reads a topology.conf, or what "scontrol show topology" prints. A
// switch with several parents hangs under the first, by a cable for each.
// Errors begin with a line's number.
func ParseSwitches(text string) (Machine, error) {
	lines, err := switchLines(text)
	if err != nil {
		return Machine{}, err
	}
	switches, parent, placed := map[string]*branch{}, map[string]string{}, map[string]bool{}
	for _, s := range lines {
		if switches[s.name] != nil {
			return Machine{}, fmt.Errorf("%d: the switch %s is defined twice: remove one", s.line, s.name)
		}
		switches[s.name] = &branch{}
	}
	for _, s := range lines {
		self := switches[s.name]
		for _, name := range s.switches {
			if switches[name] == nil {
				return Machine{}, fmt.Errorf("%d: no line defines the switch %s: add one, or remove it here", s.line, name)
			}
			if switches[name].lanes++; parent[name] != "" {
				continue
			}
			const deepest = 16
			for above, depth := s.name, 0; above != ""; above, depth = parent[above], depth+1 {
				if above == name || depth > deepest {
					return Machine{}, fmt.Errorf("%d: the switch %s is below itself, or over %d deep: mend the lists of switches", s.line, name, deepest)
				}
			}
			parent[name], self.children = s.name, append(self.children, switches[name])
		}
		// scontrol lists the nodes below the upper switches too.
		for _, name := range s.nodes {
			if len(s.switches) == 0 && !placed[name] {
				placed[name], self.children = true, append(self.children, &branch{label: name})
			}
		}
	}
	root := &branch{}
	for _, s := range lines {
		if parent[s.name] == "" {
			root.children = append(root.children, switches[s.name])
		}
	}
	if !root.prune() {
		return Machine{}, errors.New(`1: no switch has nodes: write lines like "SwitchName=s1 Nodes=n[1-16]"`)
	}
	tree, names := newTree(root)
	return Machine{Network: tree, Hosts: Named(names)}, nil
}

// prune removes the branches that lead to no labelled leaf, and reports whether any is left.
func (b *branch) prune() bool {
	b.children = slices.DeleteFunc(b.children, func(child *branch) bool { return !child.prune() })
	return len(b.children) > 0 || b.label != ""
}

func switchLines(text string) (lines []switchLine, err error) {
	continued, names := "", 0
	for i, line := range strings.Split(text+"\n", "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, goesOn := strings.CutSuffix(strings.TrimRight(line, " \t\r"), `\`)
		if continued += line; goesOn {
			continue
		}
		s := switchLine{line: i + 1}
		for _, field := range strings.Fields(spacedSign.ReplaceAllString(continued, "=")) {
			key, value, _ := strings.Cut(field, "=")
			switch value = strings.Trim(value, `"`); strings.ToLower(key) {
			case "switchname", "blockname":
				s.name = value
			case "nodes":
				s.nodes, err = cluster.Expand(value)
			case "switches":
				s.switches, err = cluster.Expand(value)
			case "linkspeed", "level", "blockindex", "blocksize", "blocksizes":
			default:
				err = fmt.Errorf("cannot read %.40q: a line has SwitchName, and Nodes or Switches", field)
			}
			if names += len(s.nodes) + len(s.switches); names > 16*cluster.MaxNodes {
				err = fmt.Errorf("the lists are too long: the limit is %d nodes", cluster.MaxNodes)
			}
			if err != nil {
				return nil, fmt.Errorf("%d: %w", s.line, err)
			}
		}
		if hasList := len(s.nodes)+len(s.switches) > 0; hasList != (s.name != "") {
			return nil, fmt.Errorf("%d: a line needs both a SwitchName, and Nodes or Switches", s.line)
		} else if continued = ""; hasList {
			lines = append(lines, s)
		}
	}
	return lines, nil
}

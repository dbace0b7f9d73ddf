package topology

import (
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/testbed"
)

const twoLevels = `# A fat tree
SwitchName=s0 Nodes=a[1-2]   LinkSpeed=100
switchname = s1 nodes="a3,\
b1"
SwitchName=top1 Switches=s[0-1]
SwitchName=top2 Switches=s[0-1] Nodes=a[1-3],b1
`

func TestRoutesJoinTheirEndsInAsManyHops(t *testing.T) {
	for _, text := range []string{"tree:5x1", "fattree:2x3x2x1", "torus:4x3x2x5x1", "dragonfly:5x3x2x1"} {
		kind, shape, _ := strings.Cut(text, ":")
		m, err := Generate(kind, shape)
		if err != nil {
			t.Fatal(err)
		}
		for pair := range m.Nodes() * m.Nodes() {
			from, to := pair/m.Nodes(), pair%m.Nodes()
			route, at := m.Route(from, to), from
			for _, link := range route {
				if link.From == at {
					at = link.To
				}
			}
			if at != to || len(route) != m.Hops(from, to) || len(route) != m.Hops(to, from) || from != to && len(route) < m.FewestHops() {
				t.Fatalf("%s: from %d to %d is %v, in %d hops", text, from, to, route, m.Hops(from, to))
			}
		}
	}
}

func TestATorusIsHalvedAcrossItsSeam(t *testing.T) {
	ring := newTorus([]int{10})
	first, second := ring.Halve([]int{0, 1, 8, 9})
	if !slices.Equal(first, []int{8, 9}) || !slices.Equal(second, []int{0, 1}) || ring.Centre([]int{9, 0, 1})[0] != 0 || ring.Hops(9, 1) != 2 {
		t.Errorf("got %v and %v", first, second)
	}
}

func TestSlurmsSwitches(t *testing.T) {
	m, err := ParseSwitches(strings.ReplaceAll(twoLevels, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	if names := m.Names(Span(0, m.Nodes())); !slices.Equal(names, []string{"a1", "a2", "a3", "b1"}) || m.Hops(0, 1) != 2 || m.Hops(1, 2) != 4 {
		t.Errorf("the nodes are %v, %d and %d hops apart", names, m.Hops(0, 1), m.Hops(1, 2))
	}
	if m.Route(0, 2)[1] == m.Route(0, 3)[1] {
		t.Error("a switch with two parents has one cable up")
	}
	for text, want := range map[string]string{
		"\nSwitchName=a Switches=b":                        "2: no line defines",
		"SwitchName=a Switches=b\nSwitchName=b Switches=a": "2: the switch a is below itself",
		"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2":     "2: the switch a is defined twice",
		"SwitchName=a Nodes=n[2-1]":                        "1: bad list",
		"SwitchName=a Nods=n1":                             "1: cannot read",
		"Nodes=n1":                                         "1: a line needs both",
		"":                                                 "1: no switch has nodes",
	} {
		if _, err := ParseSwitches(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestHwlocsCores(t *testing.T) {
	testbed.Need(t, "lstopo-no-graphics")
	text := testbed.Run(t, nil, "lstopo-no-graphics", "-i", "pack:2 numa:1 l3:2 core:3 pu:2", "--of", "xml", "-")
	tree, err := ParseHwloc(text)
	if err != nil || tree.Nodes() != 12 || tree.Hops(0, 2) != 2 || tree.Hops(2, 3) != 4 || tree.Hops(5, 6) != 6 {
		t.Errorf("got %+v, %v", tree, err)
	}
	if _, err := ParseHwloc(text[:strings.Index(text, "<object")+3]); err == nil || !strings.HasPrefix(err.Error(), "4: ") {
		t.Errorf("a file that is cut short gives %v", err)
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(twoLevels)
	f.Add("4x3x2x2")
	f.Add(`<topology><object type="Machine"><object type="Core"/><object type="Core"/></object></topology>`)
	f.Fuzz(func(t *testing.T, text string) {
		var networks []Network
		if m, err := ParseSwitches(text); err == nil {
			networks = append(networks, m)
		}
		if tree, err := ParseHwloc(text); err == nil {
			networks = append(networks, tree)
		}
		for _, kind := range []string{"fattree", "torus", "dragonfly"} {
			if m, err := Generate(kind, text); err == nil {
				networks = append(networks, m)
			}
		}
		for _, n := range networks {
			if len(n.Route(0, n.Nodes()-1)) != n.Hops(0, n.Nodes()-1) {
				t.Error("a route is not as long as its hops")
			} else if n.Nodes() == 1 {
				continue
			}
			if first, second := n.Halve(Span(0, n.Nodes())); len(first) == 0 || len(second) == 0 {
				t.Error("a half is empty")
			}
		}
	})
}

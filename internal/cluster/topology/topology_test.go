package topology

import (
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/cluster"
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
	m, err := ParseSlurm(strings.ReplaceAll(twoLevels, "\n", "\r\n"), "")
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
		"\nSwitchName=a Switches=b":                            "2: no line defines",
		"SwitchName=a Switches=b\nSwitchName=b Switches=a":     "2: the switch a is below itself",
		"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2":         "2: the switch a is defined twice",
		"SwitchName=a Nodes=n[2-1]":                            "1: bad list",
		"SwitchName=a Nods=n1":                                 "1: cannot read",
		"Nodes=n1":                                             "1: a line needs both",
		"BlockName=a Nodes=n1\nBlockSizes=4,12":                "2: the block size 12",
		"BlockName=a Nodes=n1\nBlockName=b Nodes=n1":           "2: the node n1 is in the block a",
		"RingName=r Nodes=n[1-4]":                              "1: rings and tori",
		"Include more.conf":                                    "1: an Include",
		"- topology: a\n  flat: true":                          "2: the topology \"a\" has no tree",
		"- topology: a\n- topology: b":                         "1: choose a topology",
		"- tree:\n   switches:\n   - switch: s\n     node: n1": "4: cannot read \"node\"",
		"- tree: [": "1: did not find",
		"":          "1: no switch has nodes",
	} {
		if _, err := ParseSlurm(text, ""); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

const severalTopologies = `# Slurm's
- topology: fabric
  tree:
    switches:
      - {switch: east, nodes: "a[1-3]"}
      - {switch: west, nodes: [b1, b2]}
- topology: racks
  cluster_default: true
  block:
    block_sizes: [2, 8]
    blocks: [{block: b1, nodes: "n[1-2]"}, {block: b2, nodes: "n[3-4]"}, {block: empty}, {block: b4, nodes: "n[5-6]"}, {block: b5, nodes: "n[7-8]"}]
`

func TestTheRoomsThatAJobMayHave(t *testing.T) {
	const overlapping = "SwitchName=s0 Nodes=a\nSwitchName=s1 Nodes=b\nSwitchName=s2 Nodes=c\nSwitchName=t1 Switches=s[0-1]\nSwitchName=t2 Switches=s[1-2]"
	const printed = "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\nBlockName=b2 BlockIndex=1 Nodes=n[3-4] BlockSize=2\n" +
		"BlockName=b3 BlockIndex=2 Nodes=(null) BlockSize=2\nAggregatedBlock=b[1-2] BlockIndex=3 Nodes=n[1-4] BlockSize=4"
	for _, test := range []struct {
		text, name, free string
		ranks            int
		want             string
	}{
		{twoLevels, "", "a[1-3],b1", 4, "a[1-3],b1"},
		{overlapping, "", "a,b,c", 2, "a,b b,c"},
		{overlapping, "", "a,b,c", 3, "the largest, t1, has 2 free cores"},
		{severalTopologies, "fabric", "a[1-3],b[1-2]", 2, "a[1-3] b[1-2]"},
		{severalTopologies, "fabric", "a1,b[1-2]", 3, "the largest, west, has 2 free cores, on b[1-2]"},
		{severalTopologies, "", "n[1-8]", 2, "n[1-2] n[3-4] n[5-6] n[7-8]"},
		{severalTopologies, "", "n[2-3,5]", 2, "one block of 2 nodes"},
		// The empty block keeps b5 out of the first eight, and a job takes the fewest blocks that it can.
		{severalTopologies, "", "n[2-8]", 4, "n[3-6]"},
		{severalTopologies, "", "n[1-8]", 7, "one block of 8 nodes"},
		{printed, "", "n[1-4]", 3, "n[1-4]"},
		{"BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockName=c Nodes=n[5-6]", "", "n[3-6]", 4, "one block of 4 nodes"},
	} {
		m, err := ParseSlurm(test.text, test.name)
		if err != nil {
			t.Fatal(err)
		}
		names, _ := cluster.Expand(test.free)
		var hosts []cluster.Host
		for _, name := range names {
			hosts = append(hosts, cluster.Host{Name: name, Slots: 1})
		}
		m, _ = m.Only(hosts)
		rooms, err := m.Rooms(m.Usable(), test.ranks)
		var got []string
		for _, room := range rooms {
			got = append(got, cluster.Compress(m.Names(room)))
		}
		if strings.Join(got, " ") != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%d ranks on %s: got %q, %v; want %s", test.ranks, test.free, got, err, test.want)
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
	f.Add(severalTopologies)
	f.Add("BlockName=a Nodes=n[1-4]\nBlockName=b\nBlockName=c Nodes=m\nBlockSizes=1,4")
	f.Add("4x3x2x2")
	f.Add(`<topology><object type="Machine"><object type="Core"/><object type="Core"/></object></topology>`)
	f.Fuzz(func(t *testing.T, text string) {
		var networks []Network
		if m, err := ParseSlurm(text, ""); err == nil {
			for node := range m.Hosts {
				m.Hosts[node].Slots = 1
			}
			if rooms, err := m.Rooms(m.Usable(), 1); err != nil || len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(rooms...))))) != m.Nodes() {
				t.Errorf("one rank has the rooms %v: %v", rooms, err)
			}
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

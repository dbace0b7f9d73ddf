package place

import (
	"errors"
	"slices"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/usage"
)

// A Policy is a way to place ranks.
type Policy string

// The policies.
const (
	Block  Policy = "block"
	Cyclic Policy = "cyclic"
	Mapped Policy = "mapped"
)

// Set implements a flag.
func (p *Policy) Set(text string) error {
	if *p = Policy(text); !slices.Contains([]Policy{Block, Cyclic, Mapped}, *p) {
		return errors.New("choose block, cyclic or mapped")
	}
	return nil
}

func (p *Policy) String() string { return string(*p) }

// Type implements a flag.
func (*Policy) Type() string { return "policy" }

// Place places ranks by a policy.
func (p Placer) Place(policy Policy, t Traffic) ([]cluster.Slot, error) {
	switch policy {
	case Block:
		return p.Block(t.Ranks)
	case Cyclic:
		return p.Cyclic(t.Ranks)
	}
	m, err := p.Map(t)
	return m.Placement, err
}

// Block fills the nodes one by one.
func (p Placer) Block(ranks int) ([]cluster.Slot, error) {
	room, err := p.room(ranks)
	var nodes []int
	for _, node := range room {
		nodes = append(nodes, slices.Repeat([]int{node}, min(p.Hosts[node].Slots, ranks-len(nodes)))...)
	}
	return p.slots(nodes), err
}

// Cyclic deals the ranks out to all nodes in turn.
func (p Placer) Cyclic(ranks int) ([]cluster.Slot, error) {
	open, err := p.room(ranks)
	var nodes []int
	for round := 1; len(nodes) < ranks && len(open) > 0; round++ {
		nodes = append(nodes, open[:min(len(open), ranks-len(nodes))]...)
		open = slices.DeleteFunc(open, func(node int) bool { return p.Hosts[node].Slots == round })
	}
	return p.slots(nodes), err
}

// room returns the nodes that a job may choose from: all, or those of the first island or block that holds it.
func (p Placer) room(ranks int) ([]int, error) {
	rooms, err := p.Rooms(p.Usable(), ranks)
	if err != nil {
		return nil, usage.Mark(err)
	}
	return rooms[0], nil
}

// slots gives each rank the next core of its node.
func (p Placer) slots(nodes []int) []cluster.Slot {
	slots, taken := make([]cluster.Slot, len(nodes)), make([]int, p.Nodes())
	for rank, node := range nodes {
		slots[rank] = cluster.Slot{Rank: rank, Node: node, Core: taken[node], Host: p.Hosts[node].Name, Access: p.Hosts[node].Access}
		taken[node]++
	}
	return slots
}

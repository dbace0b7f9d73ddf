package hwloc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/sys/environ"
)

// A Node is what measuring and binding need to know of one.
type Node struct {
	Cores   int
	Domains []Domain
	// CacheBytes are those of all last-level caches together.
	CacheBytes, MemoryBytes int64
	// Fixture says that hwloc was told to describe another machine, on which it binds nothing.
	Fixture bool
}

// A Domain is a NUMA node, by the kernel's number, and the cores next to it.
type Domain struct{ Index, Cores int }

// Discover describes this node.
func Discover(ctx context.Context, env []string) (n Node, err error) {
	text, err := XML(ctx, env)
	if err != nil {
		return n, err
	}
	root, err := topology.ParseObjects(text)
	if n.add(root, false); err == nil && (n.Cores == 0 || len(n.Domains) == 0) {
		err = errors.New("hwloc shows no core or no memory: check what 'lstopo' prints")
	}
	n.Fixture = environ.Get(env, "HWLOC_XMLFILE")+environ.Get(env, "HWLOC_SYNTHETIC") != "" && environ.Get(env, "HWLOC_THISSYSTEM") != "1"
	return n, err
}

func (n *Node) add(o topology.Object, underCache bool) {
	before := n.Cores
	if o.IsCore() {
		n.Cores++
		return
	} else if !underCache && o.Type != "MemCache" {
		n.CacheBytes += o.CacheBytes
	}
	for _, child := range o.Children {
		n.add(child, underCache || o.CacheBytes > 0)
	}
	for _, child := range o.Children {
		// Memory may stand behind a cache of its own.
		if child.Type == "MemCache" && len(child.Children) > 0 {
			child = child.Children[0]
		}
		if child.Type == "NUMANode" && !slices.ContainsFunc(n.Domains, func(d Domain) bool { return d.Index == child.Index }) {
			n.Domains, n.MemoryBytes = append(n.Domains, Domain{child.Index, n.Cores - before}), n.MemoryBytes+child.MemoryBytes
		}
	}
}

// Bind returns the start of a command that runs on one domain's cores with another's memory.
func Bind(cores, memory Domain) []string {
	return []string{"hwloc-bind", "--physical", "--strict", "--cpubind", fmt.Sprint("numa:", cores.Index), "--membind", fmt.Sprint("numa:", memory.Index), "--"}
}

// Interleave returns the start of a command whose pages are dealt out to all domains.
func Interleave() []string {
	return []string{"hwloc-bind", "--membind", "all", "--mempolicy", "interleave", "--"}
}

package openmpi

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// composed are the algorithms of coll/tuned that call other collectives through the
// communicator, and so run whatever is chosen for those.
var composed = map[collectives.Op]struct {
	algorithm string
	calls     []collectives.Op
}{
	collectives.Allgather:     {"linear", []collectives.Op{collectives.Gather, collectives.Bcast}},
	collectives.Allreduce:     {"nonoverlapping", []collectives.Op{collectives.Reduce, collectives.Bcast}},
	collectives.ReduceScatter: {"non-overlapping", []collectives.Op{collectives.Reduce}},
}

// callers returns the collectives whose rules may call another. A rule that only
// chooses a component may end in any algorithm.
func (l Library) callers(op collectives.Op, s mpi.Situation) []collectives.Op {
	return s.Ruled(func(a collectives.Algorithm) bool {
		c := composed[a.Op]
		return slices.Contains(c.calls, op) && (a.Name == c.algorithm || l.description.AlgorithmID(a.Op, a.Name) == 0)
	})
}

// addOmissions adds the files for users who force one collective's algorithm. The
// library reads a single file, and a job cannot write one that all its nodes see.
func (l Library) addOmissions(deployment *tuning.Deployment, blocks []tuning.Block) {
	if len(deployment.Groups) == 0 {
		return
	}
	var s mpi.Situation
	for _, block := range blocks {
		for _, rule := range block.Rules {
			s.Algorithms = append(s.Algorithms, collectives.Algorithm{Op: rule.Op, Name: rule.Algorithm})
		}
	}
	group := &deployment.Groups[0]
	for _, op := range collectives.All() {
		callers := l.callers(op, s)
		// In 5.0 a forced algorithm beats its collective's rules, so only the callers' may have to go.
		for _, ops := range [][]collectives.Op{append(callers, op), callers} {
			omission := s.Ruled(func(a collectives.Algorithm) bool { return slices.Contains(ops, a.Op) })
			others := s.Ruled(func(a collectives.Algorithm) bool { return !slices.Contains(ops, a.Op) })
			isKnown := slices.ContainsFunc(group.Omissions, func(o []collectives.Op) bool { return slices.Equal(o, omission) })
			// One collective's rules are published alone anyway.
			if len(omission) > 0 && len(others) > 1 && !isKnown {
				l.addOmission(deployment, blocks, omission)
			}
			if l.isVersion4() {
				break
			}
		}
	}
}

// addOmission does nothing if more than the files' contents would differ.
func (l Library) addOmission(deployment *tuning.Deployment, blocks []tuning.Block, omission []collectives.Op) {
	blocks = slices.Clone(blocks)
	for i, block := range blocks {
		blocks[i].Rules = slices.DeleteFunc(slices.Clone(block.Rules), func(r collectives.Rule) bool { return slices.Contains(omission, r.Op) })
	}
	group, rest := &deployment.Groups[0], l.deployRules(blocks, l.rulesFile(blocks))
	if !slices.Equal(rest.Variables(), group.Variables) {
		return
	}
	group.Omissions = append(group.Omissions, omission)
	for _, file := range rest.Files {
		deployment.Files = append(deployment.Files, tuning.File{Name: tuning.FileWithout(file.Name, omission), Content: file.Content})
	}
}

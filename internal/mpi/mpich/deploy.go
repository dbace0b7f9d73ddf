package mpich

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
)

// A layer is one of the trees that a call passes through.
type layer struct {
	// file also names its built-in tree among a description's parameters.
	file, variable, leafPrefix string
	// leaf returns what runs a rule, or nil where the built-in tree will do.
	leaf func(collectives.Rule) tree
}

var treeLayers = []layer{
	{"algorithms.json", "COLL_SELECTION_TUNING_JSON_FILE", "algorithm=MPIR_", algorithmLeaf},
	{"device.json", "CH4_COLL_SELECTION_TUNING_JSON_FILE", "composition=MPIDI_", compositionLeaf},
}

// siteChoice is a description's parameter: a setting by which the default already chooses.
const siteChoice = "site choice"

// The library takes its variables under several prefixes.
var rulesPremises = []string{"*_INTRA_ALGORITHM", "*_DEVICE_COLLECTIVE*", "*_TUNING_JSON_FILE", "*_COMPOSITION"}

func functionName(op collectives.Op) string { return strings.ToUpper(string(op[:1])) + string(op[1:]) }

func leafKey(op collectives.Op, name string) string {
	if name == "nb" {
		return "algorithm=MPIR_" + functionName(op) + "_allcomm_nb"
	}
	return "algorithm=MPIR_" + functionName(op) + "_intra_" + name
}

func algorithmLeaf(rule collectives.Rule) tree {
	a, leaf := algorithmOf(rule.Op, rule.Algorithm), branch{key: leafKey(rule.Op, rule.Algorithm)}
	parameters := strings.Fields(a.parameters)
	if a.radix != "" {
		parameters = append(parameters, fmt.Sprint("k=", rule.Fanout))
	}
	if a.segment != "" {
		parameters = append(parameters, fmt.Sprint("chunk_size=", rule.SegmentBytes))
	}
	for _, parameter := range parameters {
		leaf.tree = append(leaf.tree, branch{key: parameter})
	}
	return tree{leaf}
}

// passThrough are the compositions that leave a call whole for the algorithms.
// The others split it by node, and run their own code in shared memory.
var passThrough = map[collectives.Op]string{
	collectives.Allreduce: "beta", collectives.Barrier: "beta", collectives.Bcast: "gamma", collectives.Reduce: "gamma",
}

func compositionLeaf(rule collectives.Rule) tree {
	if name, ok := passThrough[rule.Op]; ok {
		return tree{{key: "composition=MPIDI_" + functionName(rule.Op) + "_intra_composition_" + name}}
	}
	return nil
}

func (l Library) Deploy(settings tuning.Settings, blocks []tuning.Block) (deployment tuning.Deployment) {
	rules := tuning.Group{Name: tuning.RulesGroup, Premises: rulesPremises}
	for _, layer := range treeLayers {
		if content := layer.write(l.trees()[layer.file], blocks); content != "" {
			deployment.Files = append(deployment.Files, tuning.File{Name: layer.file, Content: content})
			rules.Variables = append(rules.Variables, tuning.Variable{Name: prefix + layer.variable, Value: tuning.Folder + "/" + layer.file})
		}
	}
	for _, block := range blocks {
		for _, rule := range block.Rules {
			forcing := tuning.Variable{Name: prefix + strings.ToUpper(string(rule.Op)) + "_INTRA_ALGORITHM", Value: rule.Algorithm}
			if rule.Op.IsMore() && !slices.Contains(rules.Variables, forcing) {
				rules.Variables = append(rules.Variables, forcing)
			}
		}
	}
	if len(rules.Variables) > 0 {
		deployment.Groups = append(deployment.Groups, rules)
	}
	for _, setting := range settings.Limits() {
		if setting.Layer != ucx.Layer {
			deployment.Groups = append(deployment.Groups, l.sharedMemoryGroup(setting.EagerLimit))
		}
	}
	if group, isSet := ucx.Group(l.description, settings.Limits()); isSet {
		group.Premises = append(group.Premises, "*_CH4_NETMOD", "*_NOLOCAL")
		deployment.Groups = append(deployment.Groups, group)
	}
	deployment.AddKnobs(settings, spellings)
	return deployment
}

// write returns the built-in tree with rules grafted on, or "" if none is. It is
// whole, because a call that the file leaves out crashes.
func (y layer) write(builtIn tree, blocks []tuning.Block) string {
	root, grafted := slices.Clone(builtIn), false
	for _, op := range collectives.All() {
		bands := bandsOf(op, blocks)
		if collective := root.at("collective=" + string(op)); collective != nil && len(bands) > 0 && y.leaf(bands[0].rules[0]) != nil {
			*collective = slices.Clone(*collective)
			intra := collective.at("comm_type=intra") // Obstacle has seen it there
			*intra, grafted = y.byRanks(intra.movable(true), bands), true
			// Alltoall's size tests have to stay behind its guard.
			if len(bands) > 1 && op != collectives.Alltoall {
				*intra = intra.compact()
			}
		}
	}
	if !grafted {
		return ""
	}
	var text strings.Builder
	root.write(&text)
	// The library maps the file and looks for a NUL, which only a partial last page has.
	if text.WriteByte('\n'); text.Len()%4096 == 0 {
		text.WriteByte('\n')
	}
	return text.String()
}

// A band is one collective's rules for some rank counts.
type band struct {
	low, high int
	rules     collectives.Rules
}

// countsTotal reports whether a collective's size tests take the total over all ranks.
func countsTotal(op collectives.Op) bool {
	return op == collectives.Allgather || op == collectives.ReduceScatter
}

func bandsOf(op collectives.Op, blocks []tuning.Block) (bands []band) {
	for _, block := range blocks {
		rules := block.RulesFor(op)
		switch last := len(bands) - 1; {
		case len(rules) == 0:
		case last >= 0 && bands[last].high == block.Ranks-1 && slices.Equal(bands[last].rules, rules) && !countsTotal(op):
			bands[last].high = block.Last()
		default:
			bands = append(bands, band{block.Ranks, block.Last(), rules})
		}
	}
	return bands
}

func (y layer) byRanks(original tree, bands []band) (t tree) {
	next := 1
	for _, b := range bands {
		if b.low > next {
			t = t.then(atMost(rankSubject, b.low-1), original.given(facts{}.within(rankSubject, next, b.low-1)))
		}
		known := facts{}.within(rankSubject, b.low, b.high)
		// Before any size test, which would read the ignored send arguments.
		var guards []guard
		if b.rules[0].Op == collectives.Alltoall {
			guards = []guard{notInPlace}
		}
		tuned := guarded(guards, known, original, func(known facts) tree { return y.bySize(original, known, b) })
		t, next = t.then(atMost(rankSubject, b.high), tuned), b.high+1
	}
	return t.otherwise(rankSubject+"=any", original.given(facts{}.within(rankSubject, next, math.MaxInt)))
}

// bySize gives every way out of a test its own copy of the original, since the
// library never backs out of one. Each holds only what calls can reach from there.
func (y layer) bySize(original tree, known facts, b band) (t tree) {
	subject, scale, next := "avg_msg_size", 1, 0
	if countsTotal(b.rules[0].Op) {
		subject, scale = "total_msg_size", b.low
	}
	for _, rule := range b.rules {
		guards, leaf := algorithmOf(rule.Op, rule.Algorithm).guards, func(facts) tree { return y.leaf(rule) }
		if offer, _ := (Library{}).Vet(rule.Op, rule.Candidate, b.low); offer.Span == collectives.Whole || rule.Op == collectives.Barrier {
			return guarded(guards, known, original, leaf)
		}
		// The library keeps a test's number in a C int.
		from, to := rule.FromBytes*scale, min((rule.ToBytes+1)*scale-1, math.MaxInt32)
		if from > to {
			break
		}
		if from > next {
			t = t.then(atMost(subject, from-1), original.given(known.within(subject, next, from-1)))
		}
		t, next = t.then(atMost(subject, to), guarded(guards, known.within(subject, from, to), original, leaf)), to+1
	}
	return t.otherwise(subject+"=any", original.given(known.within(subject, next, math.MaxInt)))
}

// guarded gives the calls that pass some guards what inner returns, and the rest the original.
func guarded(guards []guard, known facts, original tree, inner func(facts) tree) tree {
	if len(guards) == 0 {
		return inner(known)
	}
	g := guards[0]
	if always, _ := known.decide(g.pass); always && g == powerOfTwo {
		return guarded(guards[1:], known, original, inner)
	}
	passing, failing := g.split(known)
	t := tree{{key: g.pass, tree: guarded(guards[1:], passing, original, inner)}, {key: g.fail, tree: original.given(failing)}}
	if isAny(g.pass) {
		slices.Reverse(t)
	}
	return t
}

func (Library) Canary(tuning.Block) tuning.Deployment { return tuning.Deployment{} }

func (l Library) Obstacle(op collectives.Op, _ bool, _ string) (string, []collectives.Offer) {
	if choice := l.description.Parameter(siteChoice); choice != "" {
		return "the default already sets " + choice + ", which rules would clash with; remove it to tune algorithms", nil
	} else if op.IsMore() {
		return "", nil
	}
	for _, layer := range treeLayers {
		root := l.trees()[layer.file]
		if collective := root.at("collective=" + string(op)); collective == nil || collective.at("comm_type=intra") == nil {
			return "this build's own selection was not found in its library, so no file can keep the default for other calls", nil
		}
	}
	return "", nil
}

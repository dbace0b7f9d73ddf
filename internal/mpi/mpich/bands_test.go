package mpich

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// Like the library's own trees, these mix tests of communicators and of calls.
var reductionsText = strings.NewReplacer("LEAF", "algorithm=MPIR_").Replace(`{
"collective=allreduce":{"comm_type=intra":{"comm_size<6":{"LEAFfew":{}},"comm_hierarchy=parent":{"avg_msg_size<=2":{
	"is_commutative=yes":{"LEAFsmp":{}},"is_commutative=no":{"LEAFplain":{}}},"avg_msg_size<8":{"LEAFplain":{}},"avg_msg_size=any":{
	"is_op_built_in=no":{"LEAFplain":{}},"is_op_built_in=yes":{"count<pow2":{"LEAFplain":{}},"count=any":{"LEAFlarge":{}}}}},
	"comm_hierarchy=any":{"avg_msg_size<=5":{"comm_size<12":{"LEAFtwelve":{}},"comm_size=any":{"LEAFplain":{}}},
	"avg_msg_size=any":{"LEAFflat":{}}}}},
"collective=reduce_scatter":{"comm_type=intra":{"is_commutative=yes":{"total_msg_size<64":{"LEAFsmall":{}},
	"total_msg_size=any":{"LEAFlarge":{}}},
	"is_commutative=no":{"is_block_regular=yes":{"comm_size=pow2":{"LEAFeven":{}},"comm_size=any":{"LEAFplain":{}}},
	"is_block_regular=no":{"LEAFplain":{}}}}}}`)

// A call has a bit for each of traits.
type call struct{ ranks, bytes, bits int }

var traits = []guard{commutative, builtIn, regular, nested, {enough.fail, enough.pass}}

func (c call) passes(key string, settled bool) bool {
	if subject, highest, isBound := bound(key); isBound {
		if subject == "comm_size" && !settled && !strings.Contains(key, "<=") {
			highest++
		}
		return map[string]int{"comm_size": c.ranks, "avg_msg_size": c.bytes, "total_msg_size": c.bytes * c.ranks}[subject] <= highest
	}
	for i, trait := range traits {
		if (key == trait.pass || key == trait.fail) && !strings.HasSuffix(key, "any") {
			return (c.bits>>i&1 == 1) == (key == trait.pass)
		}
	}
	return key != powerOfTwo.pass || c.ranks&(c.ranks-1) == 0
}

func (c call) follow(t tree, settled bool) string {
	for _, b := range t {
		if settled = settled && strings.HasPrefix(b.key, "comm_"); b.isLeaf() {
			return b.key
		} else if c.passes(b.key, settled) {
			return c.follow(b.tree, settled)
		}
	}
	return "nothing"
}

func (c call) isKeptOutBy(g guard) bool {
	if g == enough {
		return c.passes(g.fail, false)
	}
	return !c.passes(g.pass, false)
}

func TestBandsKeepTheirGuardsAndTheDefault(t *testing.T) {
	original := parseTree(reductionsText)
	names := map[collectives.Op][]string{
		collectives.Allreduce:     {"recursive_doubling", "smp", "reduce_scatter_allgather"},
		collectives.ReduceScatter: {"recursive_doubling", "noncommutative", "pairwise"},
	}
	rapid.Check(t, func(t *rapid.T) {
		op := rapid.SampledFrom([]collectives.Op{collectives.Allreduce, collectives.ReduceScatter}).Draw(t, "op")
		var blocks []tuning.Block
		for ranks := 2; ranks < 18; ranks = blocks[len(blocks)-1].Last() + rapid.IntRange(1, 2).Draw(t, "step") {
			block := tuning.Block{Ranks: ranks, Further: rapid.IntRange(0, 2).Draw(t, "further")}
			for from := rapid.IntRange(0, 4).Draw(t, "from"); from < 8; from += rapid.IntRange(3, 4).Draw(t, "next") {
				candidate := collectives.Candidate{Algorithm: rapid.SampledFrom(names[op]).Draw(t, "algorithm")}
				block.Rules = append(block.Rules, collectives.Rule{Op: op, FromBytes: from, ToBytes: from + 2, Candidate: candidate})
			}
			blocks = append(blocks, block)
		}
		text := treeLayers[0].write(original, blocks)
		file, key := parseTree(text), "collective="+string(op)
		for cell := range 21 * 12 {
			c := call{ranks: cell/12 + 1, bytes: cell % 12, bits: rapid.IntRange(0, 1<<len(traits)-1).Draw(t, "traits")}
			want := c.follow(*original.at(key), true)
			for _, block := range blocks {
				for _, rule := range block.Rules {
					if op == collectives.ReduceScatter {
						rule = block.Rescale(rule, c.ranks)
					}
					if block.Ranks <= c.ranks && c.ranks <= block.Last() && rule.Covers(op, c.bytes) &&
						!slices.ContainsFunc(algorithmOf(op, rule.Algorithm).guards, c.isKeptOutBy) {
						want = leafKey(op, rule.Algorithm)
					}
				}
			}
			if got := c.follow(*file.at(key), true); got != want {
				t.Fatalf("%+v: %s, want %s\n%s", c, got, want, text)
			}
		}
	})
}

func TestBandsShareTheTestsThatTheyRepeat(t *testing.T) {
	original := parseTree(reductionsText)
	var blocks []tuning.Block
	for ranks := 128; ranks <= 16384; ranks *= 2 {
		candidate := collectives.Candidate{Algorithm: "reduce_scatter_allgather"}
		blocks = append(blocks, tuning.Block{Ranks: ranks, Further: ranks - 1, Rules: collectives.Rules{
			{Op: collectives.Allreduce, FromBytes: 8 * ranks, ToBytes: 1 << 20, Candidate: candidate},
		}})
	}
	added := strings.Count(treeLayers[0].write(original, blocks), "{") - strings.Count(reductionsText, "{")
	if one := strings.Count(treeLayers[0].write(original, blocks[:1]), "{") - strings.Count(reductionsText, "{"); added > 4*one {
		t.Errorf("8 bands add %d keys, and one adds %d", added, one)
	}
}

func TestRulesCheckSeesThatACountIsAPowerOfTwo(t *testing.T) {
	library := New(mpi.Description{
		Algorithms: []mpi.Algorithm{{Op: collectives.ReduceScatter, Name: "noncommutative"}},
		Parameters: []tuning.Variable{{Name: treeLayers[0].file, Value: reductionsText}},
	})
	rules := collectives.Rules{{Op: collectives.ReduceScatter, ToBytes: 99, Candidate: collectives.Candidate{Algorithm: "noncommutative"}}}
	text := library.Deploy(nil, []tuning.Block{{Ranks: 8, Rules: rules}}).Files[0].Content
	if findings := library.CheckRules(text); len(findings) > 0 {
		t.Errorf("%+v in %s", findings, text)
	}
	if findings := library.CheckRules(strings.Replace(text, "comm_size<=8", "comm_size<=9", 1)); len(findings) != 1 {
		t.Errorf("on 8 and 9 ranks it finds %+v", findings)
	}
}

package mpich

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/collectives"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

// The first "comm_size<4" means what it says, and the second takes 4 too.
const builtInText = `{"collective=bcast":{"comm_type=intra":{"comm_size<4":{"algorithm=MPIR_few":{}},"comm_size=pow2":{"avg_msg_size<=5":{"algorithm=MPIR_small":{}},
	"avg_msg_size=any":{"comm_size<4":{"algorithm=MPIR_four":{}},"comm_size=any":{"algorithm=MPIR_large":{}}}},"comm_size=any":{"algorithm=MPIR_odd":{}}}}}`

// search follows a tree as the library does.
func search(t tree, ranks, bytes int, settled bool) string {
	for _, b := range t {
		subject, highest, isBound := bound(b.key)
		if settled = settled && subject != "avg_msg_size"; isBound && !settled && !strings.Contains(b.key, "<=") {
			highest++
		}
		switch {
		case b.isLeaf():
			return b.key
		case isBound && map[string]int{"comm_size": ranks, "avg_msg_size": bytes}[subject] > highest:
		case b.key == powerOfTwo.pass && ranks&(ranks-1) != 0:
		default:
			return search(b.tree, ranks, bytes, settled)
		}
	}
	return ""
}

func TestAFileMeansItsRulesAndTheDefaultElsewhere(t *testing.T) {
	read := func(text string) tree { root, _ := readTree(json.NewDecoder(strings.NewReader(text)), 0); return root }
	rapid.Check(t, func(t *rapid.T) {
		var blocks []tuning.Block
		for ranks := 2; ranks <= 8; ranks++ {
			block := tuning.Block{Ranks: ranks}
			for from := rapid.IntRange(0, 14).Draw(t, "from"); from < 10; from += 3 + rapid.IntRange(0, 4).Draw(t, "gap") {
				block.Rules = append(block.Rules, collectives.Rule{Op: collectives.Bcast, FromBytes: from, ToBytes: from + 2, Candidate: collectives.Candidate{Algorithm: fmt.Sprint(from)}})
			}
			blocks = append(blocks, block)
		}
		file := cmp.Or(treeLayers[0].write(read(builtInText), blocks), builtInText)
		for cell := range 10 * 14 {
			ranks, bytes := cell/14+1, cell%14
			want := search(read(builtInText), ranks, bytes, true)
			if ranks >= 2 && ranks <= 8 && !blocks[ranks-2].Rules.Choice(collectives.Bcast, bytes).IsDefault() {
				want = leafKey(collectives.Bcast, blocks[ranks-2].Rules.Choice(collectives.Bcast, bytes).Algorithm)
			}
			if got := search(read(file), ranks, bytes, true); got != want {
				t.Fatalf("%d ranks, %d bytes: %s, want %s\n%s", ranks, bytes, got, want, file)
			}
		}
	})
}

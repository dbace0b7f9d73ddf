package mpich

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A tree is a JSON object whose keys are tests, tried in order, or one leaf.
// Go's maps would lose that order.
type tree []branch

type branch struct {
	key string
	tree
	// end is the offset of the key's end in the text that it was read from.
	end int64
}

func (b branch) isLeaf() bool {
	return strings.HasPrefix(b.key, "algorithm=") || strings.HasPrefix(b.key, "composition=")
}

// maxDepth is that of the library's JSON reader.
const maxDepth = 32

func readTree(decoder *json.Decoder, depth int) (t tree, err error) {
	if token, err := decoder.Token(); err != nil {
		return nil, err
	} else if token != json.Delim('{') || depth >= maxDepth {
		return nil, fmt.Errorf("every value must be an object, and no deeper than %d", maxDepth)
	}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		b := branch{key: strings.ReplaceAll(fmt.Sprint(token), " ", ""), end: decoder.InputOffset()}
		if b.tree, err = readTree(decoder, depth+1); err != nil {
			return nil, err
		}
		t = append(t, b)
	}
	_, err = decoder.Token()
	return t, err
}

func (t tree) write(text *strings.Builder) {
	text.WriteByte('{')
	for i, b := range t {
		if i > 0 {
			text.WriteByte(',')
		}
		if strings.HasPrefix(b.key, "collective=") {
			text.WriteByte('\n')
		}
		text.WriteString(strconv.Quote(b.key) + ":")
		b.write(text)
	}
	text.WriteByte('}')
}

// at returns what is under a key, to be replaced, or nil.
func (t tree) at(key string) *tree {
	if i := slices.IndexFunc(t, func(b branch) bool { return b.key == key }); i >= 0 {
		return &t[i].tree
	}
	return nil
}

// bound reads a test such as "comm_size<8" as the highest value that passes it.
func bound(key string) (subject string, highest int, ok bool) {
	subject, number, ok := strings.Cut(key, "<")
	number, inclusive := strings.CutPrefix(number, "=")
	highest, err := strconv.Atoi(number)
	if !inclusive {
		highest--
	}
	return subject, highest, ok && err == nil
}

// within returns a tree that chooses as t does on some rank counts, wherever it
// is put. The library settles a tree's first tests when it makes a communicator,
// and the rest at each call, where it takes < for <=.
func (t tree) within(low, high int) (kept tree) {
	for i, b := range t {
		subject, highest, isBound := bound(b.key)
		if !strings.HasPrefix(b.key, "comm_") && !strings.HasPrefix(b.key, "is_node_consecutive") && !strings.HasSuffix(b.key, "any") {
			return append(kept, t[i:]...)
		}
		always, never := b.key == "comm_size=any", false
		if subject == "comm_size" && isBound {
			always, never = high <= highest, low > highest
		} else if b.key == powerOfTwo.pass && low == high {
			always, never = low&(low-1) == 0, low&(low-1) != 0
		}
		if isBound {
			b.key = fmt.Sprint(subject, "<=", highest)
		}
		switch b.tree = b.within(low, high); {
		case always && len(kept) == 0:
			return b.tree
		case always:
			return append(kept, branch{key: "comm_size=any", tree: b.tree})
		case !never:
			kept = append(kept, b)
		}
	}
	return kept
}

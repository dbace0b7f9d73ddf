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

// parseTree returns nothing for a text that is no tree.
func parseTree(text string) tree {
	t, _ := readTree(json.NewDecoder(strings.NewReader(text)), 0)
	return t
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
	if !ok || number == "pow2" {
		return subject, 0, false
	}
	number, inclusive := strings.CutPrefix(number, "=")
	highest, err := strconv.Atoi(number)
	if !inclusive {
		highest--
	}
	return subject, highest, err == nil
}

func isAny(key string) bool { return strings.HasSuffix(key, "any") }

func isYesOrNo(key string) bool { return strings.HasPrefix(key, "is_") }

// isExact reports whether a bound is written with <=, which means one thing everywhere.
func isExact(key string) bool { return strings.Contains(key, "<=") }

func subjectOf(key string) string {
	if i := strings.IndexAny(key, "<="); i >= 0 {
		return key[:i]
	}
	return key
}

func atMost(subject string, highest int) string { return subject + "<=" + strconv.Itoa(highest) }

func (t tree) equal(other tree) bool {
	return slices.EqualFunc(t, other, func(a, b branch) bool { return a.key == b.key && a.equal(b.tree) })
}

// then adds a test. A higher bound takes the place of the last if it chooses the same.
func (t tree) then(key string, choice tree) tree {
	if last := len(t) - 1; last >= 0 && isExact(key) && t[last].equal(choice) {
		subject, highest, _ := bound(key)
		if lastSubject, lastHighest, isBound := bound(t[last].key); isBound && lastSubject == subject && lastHighest < highest {
			t = t[:last]
		}
	}
	return append(t, branch{key: key, tree: choice})
}

// otherwise ends a run of tests with one that all calls pass which come so far.
// Those before it that choose the same are dropped.
func (t tree) otherwise(key string, choice tree) tree {
	for len(t) > 0 && t[len(t)-1].equal(choice) {
		t = t[:len(t)-1]
	}
	if len(t) == 0 {
		return choice
	}
	if !isAny(key) && !isYesOrNo(key) {
		key = subjectOf(key) + "=any"
	}
	return append(t, branch{key: key, tree: choice})
}

// movable returns a tree that chooses as t does, wherever it is put. The library
// settles a tree's first tests when it makes a communicator, and the rest at each
// call, where it takes comm_size<N for <=N.
func (t tree) movable(settled bool) tree {
	t = slices.Clone(t)
	for i, b := range t {
		settled = settled && (strings.HasPrefix(b.key, "comm_") || strings.HasPrefix(b.key, "is_node_consecutive") || isAny(b.key))
		if subject, highest, isBound := bound(b.key); isBound && settled {
			t[i].key = atMost(subject, highest)
		} else if isBound && subject == rankSubject && !isExact(b.key) {
			t[i].key = atMost(subject, highest+1)
		}
		t[i].tree = b.movable(settled)
	}
	return t
}

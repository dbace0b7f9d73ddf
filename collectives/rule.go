package collectives

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// A Candidate is one deployable way to run a collective. The zero Candidate is
// the library's own choice.
type Candidate struct {
	Algorithm    string `json:"algorithm,omitempty"`
	SegmentBytes int    `json:"segment_bytes,omitempty"`
	// Fanout is also a tree's or an exchange's radix, and how many peers an alltoall has in flight.
	Fanout int `json:"fanout,omitempty"`
}

// IsDefault reports whether c leaves the choice to the library.
func (c Candidate) IsDefault() bool { return c == Candidate{} }

// Name returns the library's name for the algorithm, or "default".
func (c Candidate) Name() string {
	if c.IsDefault() {
		return "default"
	}
	return c.Algorithm
}

func (c Candidate) String() string {
	text := c.Name()
	if c.SegmentBytes > 0 {
		text += fmt.Sprintf(" segment=%d", c.SegmentBytes)
	}
	if c.Fanout > 0 {
		text += fmt.Sprintf(" fanout=%d", c.Fanout)
	}
	return text
}

var candidateText = regexp.MustCompile(`^(.*?)(?: segment=([1-9]\d{0,9}))?(?: fanout=([1-9]\d{0,5}))?$`)

// ParseCandidate reads what String writes. Any other text is an algorithm's name.
func ParseCandidate(text string) Candidate {
	match := candidateText.FindStringSubmatch(text)
	if text == (Candidate{}).Name() {
		return Candidate{}
	} else if match == nil {
		return Candidate{Algorithm: text}
	}
	segment, _ := strconv.Atoi(match[2]) // 0 if it is left out
	fanout, _ := strconv.Atoi(match[3])
	return Candidate{match[1], segment, fanout}
}

// An Offer is a candidate that a library can run on some rank count.
type Offer struct {
	Candidate
	// Safety is the safest level whose promise the candidate keeps.
	Safety Safety `json:"safety"`
	// MinBytes is the size below which the library runs something else.
	MinBytes int  `json:"min_bytes,omitempty"`
	Span     Span `json:"span,omitempty"`
	// ByTotal says that the library's rules see the size times the rank count.
	ByTotal bool `json:"by_total,omitempty"`
	// AtStart says that it can be chosen only as a job starts. It is then raced in launches of its own, whatever its span.
	AtStart bool `json:"at_start,omitempty"`
}

// A Span says how much of a collective a candidate takes when it is deployed.
// One that cannot be confined reaches sizes and rank counts beyond its rule too,
// and is raced in launches of its own.
type Span string

// The spans.
const (
	Confined Span = ""        // any range of sizes
	Gapless  Span = "gapless" // a range, if others like it take all the rest
	Whole    Span = "whole"   // all sizes
)

// A Rule runs a candidate for a range of sizes, both ends included.
type Rule struct {
	Op        Op  `json:"collective"`
	FromBytes int `json:"from_bytes"`
	ToBytes   int `json:"to_bytes"`
	Candidate
}

// Covers reports whether the rule decides a call.
func (r Rule) Covers(op Op, bytes int) bool {
	return r.Op == op && r.FromBytes <= bytes && bytes <= r.ToBytes
}

// Rules are the choices for one rank count. A collective's rules ascend and do
// not overlap; what they leave out is left to the library.
type Rules []Rule

// Choice returns the candidate that runs a call.
func (rules Rules) Choice(op Op, bytes int) Candidate {
	if i := slices.IndexFunc(rules, func(r Rule) bool { return r.Covers(op, bytes) }); i >= 0 {
		return rules[i].Candidate
	}
	return Candidate{}
}

// Without returns what is left of the rules when a range of one collective is cut out.
func (rules Rules) Without(cut Rule) (left Rules) {
	for _, rule := range rules {
		if rule.Op != cut.Op || rule.ToBytes < cut.FromBytes || rule.FromBytes > cut.ToBytes {
			left = append(left, rule)
			continue
		}
		below, above := rule, rule
		below.ToBytes, above.FromBytes = cut.FromBytes-1, cut.ToBytes+1
		for _, piece := range []Rule{below, above} {
			if piece.FromBytes <= piece.ToBytes {
				left = append(left, piece)
			}
		}
	}
	return left
}

package collectives

import (
	"fmt"
	"slices"
	"strings"
)

// An Algorithm is a collective's algorithm, whatever its parameters.
type Algorithm struct {
	Op   Op     `json:"collective"`
	Name string `json:"name"`
}

// ParseAlgorithm reads "bcast:pipeline", or "pipeline" for that of any collective.
func ParseAlgorithm(text string) (a Algorithm, err error) {
	a.Name = text
	if op, name, ok := strings.Cut(text, ":"); ok {
		a.Name = name
		a.Op, err = ParseOp(op)
	}
	if err == nil && (a.Name == "" || strings.ContainsAny(a.Name, " :")) {
		err = fmt.Errorf("bad algorithm %q: write it like bcast:pipeline, or pipeline for all collectives", text)
	}
	return a, err
}

func (a Algorithm) String() string { return strings.TrimPrefix(string(a.Op)+":"+a.Name, ":") }

// Denials are algorithms that must not run. One without a collective is denied to all.
type Denials []Algorithm

// Deny reports whether an algorithm is among them.
func (d Denials) Deny(a Algorithm) bool {
	return slices.Contains(d, a) || slices.Contains(d, Algorithm{Name: a.Name})
}

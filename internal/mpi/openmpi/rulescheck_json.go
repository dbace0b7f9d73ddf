package openmpi

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"switchpoint/internal/mpi"
)

const takesNumbers = "takes whatever numbers it finds for classic rules"

// checkJSON reads the rules of Open MPI 6. They are read as YAML, which JSON is, for the sake of their lines.
func (c *checker) checkJSON(text string) {
	const needs = "the JSON format needs Open MPI 6; write the classic format"
	if c.library.description.Version == "" {
		c.report(mpi.Caution, 1, needs, takesNumbers+", if it is older")
	} else if !c.library.readsJSON() {
		c.report(mpi.Fault, 1, needs, takesNumbers)
		return
	}
	text = strings.TrimPrefix(text, "\ufeff")
	var root yaml.Node
	if syntax, isBad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); isBad {
		c.report(mpi.Fault, 1+strings.Count(text[:syntax.Offset], "\n"), "this is not JSON: "+syntax.Error(), takesNumbers)
		return
	} else if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &root); err != nil {
		c.report(mpi.Caution, 1, "the file could not be checked: "+err.Error(), "may read it")
		return
	}
	collectives := field(root.Content[0], "collectives")
	if collectives == nil || collectives.Kind != yaml.MappingNode {
		c.report(mpi.Fault, 1, `there is no object "collectives"`, dropsFile)
		return
	}
	for name, bands := range members(collectives) {
		i := slices.IndexFunc(ruleKinds, func(kind ruleKind) bool { return string(kind.op) == name.Value })
		switch {
		case i < 0 && !strings.HasPrefix(name.Value, "neighbor_") || bands.Kind != yaml.SequenceNode:
			c.report(mpi.Fault, name.Line, fmt.Sprintf("%.40q is not a collective's name in small letters, with an array", name.Value), dropsFile)
		case i < 0 || ruleKinds[i].algorithms == "":
			c.report(mpi.Fault, name.Line, name.Value+" has no algorithms to choose from", "never uses these rules")
		default:
			for _, band := range bands.Content {
				c.checkJSONBand(ruleKinds[i], band)
			}
		}
	}
}

func members(object *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; object.Kind == yaml.MappingNode && i < len(object.Content); i += 2 {
			if !yield(object.Content[i], object.Content[i+1]) {
				return
			}
		}
	}
}

func field(object *yaml.Node, name string) *yaml.Node {
	for key, value := range members(object) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// known reports the keys of an object that the library does not look for.
func (c *checker) known(object *yaml.Node, names ...string) {
	for key := range members(object) {
		if !slices.Contains(names, key.Value) {
			c.report(mpi.Fault, key.Line, fmt.Sprintf("%.40q is none of %v", key.Value, names), "passes it over")
		}
	}
}

// integerField returns a whole number, or the highest for "inf".
func (c *checker) integerField(object *yaml.Node, name string, otherwise int) number {
	node := field(object, name)
	if node == nil {
		return number{otherwise, object.Line}
	}
	value, err := strconv.Atoi(node.Value)
	if strings.HasPrefix(strings.ToLower(node.Value), "inf") {
		value = math.MaxInt
	} else if err != nil || node.Tag != "!!int" || value < 0 {
		c.report(mpi.Fault, node.Line, name+` is neither a whole number nor "inf"`, dropsFile)
		value = otherwise
	}
	return number{value, node.Line}
}

func (c *checker) checkJSONBand(kind ruleKind, band *yaml.Node) {
	c.known(band, "comm_size_min", "comm_size_max", "comm_rank_distribution", "rules")
	from, to := c.integerField(band, "comm_size_min", 0).value, c.integerField(band, "comm_size_max", math.MaxInt).value
	if where := field(band, "comm_rank_distribution"); where != nil && !slices.Contains([]string{"any", "one-per-node", "single-node"}, where.Value) {
		c.report(mpi.Fault, where.Line, "comm_rank_distribution is none of any, one-per-node and single-node", "uses the rules on all communicators")
	}
	rules := field(band, "rules")
	if rules == nil || rules.Kind != yaml.SequenceNode {
		c.report(mpi.Fault, band.Line, `there is no array "rules"`, dropsFile)
		return
	}
	for _, rule := range rules.Content {
		c.known(rule, "msg_size_min", "msg_size_max", "alg", "faninout", "seg_size", "reqs")
		if c.integerField(rule, "msg_size_min", 0).value > c.integerField(rule, "msg_size_max", math.MaxInt).value || from > to {
			c.report(mpi.Fault, rule.Line, "a minimum is above its maximum", "never uses the rule")
		}
		c.integerField(rule, "faninout", 0)
		c.integerField(rule, "reqs", 0)
		algorithm, listing := field(rule, "alg"), c.listing(kind.op)
		if algorithm == nil {
			c.report(mpi.Fault, rule.Line, `the rule has no "alg"`, "uses its own choice")
			continue
		}
		id, err := strconv.Atoi(algorithm.Value)
		if err != nil {
			id = listing.description.AlgorithmID(kind.op, algorithm.Value)
		}
		if algorithm.Value != "0" && algorithm.Value != "ignore" && listing.AlgorithmName(kind.op, id) == "" {
			c.report(mpi.Fault, algorithm.Line, fmt.Sprintf("unknown %s algorithm %.40q", kind.op, algorithm.Value), "never uses the rule")
			continue
		}
		c.checkAlgorithm(kind, readRow{algorithm: number{id, algorithm.Line}, segment: c.integerField(rule, "seg_size", 0)}, max(from, 2), to)
	}
}

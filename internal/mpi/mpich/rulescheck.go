package mpich

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

var knownTest = regexp.MustCompile(`^(comm_type=int(ra|er)|comm_size=(pow2|node_comm_size)|comm_hierarchy=(parent|flat|node|node_roots)|count<pow2|` +
	`(comm_size|comm_avg_ppn|count|avg_msg_size|total_msg_size)<=?\d{1,10}|\w+=any|any|` +
	`is_(commutative|op_built_in|sendbuf_inplace|block_regular|multi_threaded|node_consecutive)=(yes|no))$`)

// A checker reads one selection file.
type checker struct {
	Library
	text     string
	findings mpi.Findings
	// object holds the library's strings, among them every test and leaf that it knows. It is nil if it cannot be read.
	object []byte
	// known remembers what has been looked for there.
	known map[string]bool
	// variable is the one that takes the file, as its first leaf tells.
	variable string
}

// variableFor returns the variable that takes files with a leaf.
func variableFor(leaf string) string {
	if strings.HasPrefix(leaf, "algorithm=MPIDI_POSIX_") {
		return "CH4_POSIX_COLL_SELECTION_TUNING_JSON_FILE"
	} else if strings.HasPrefix(leaf, "composition=") {
		return treeLayers[1].variable
	}
	return treeLayers[0].variable
}

var (
	anyLeaf   = regexp.MustCompile(`(algorithm|composition) *= *\w+`)
	leafOwner = regexp.MustCompile(`=(?:MPIR|MPIDI_POSIX_mpi|MPIDI)_(\w+?)_(?:intra|inter|allcomm|release_gather)`)
)

func (Library) Loading(path, text string) []tuning.Variable {
	return []tuning.Variable{{Name: prefix + variableFor(strings.ReplaceAll(anyLeaf.FindString(text), " ", "")), Value: path}}
}

// has reports whether the library has a string of its own for a key. Its built-in trees may name what it lacks.
func (c *checker) has(key string) bool {
	const mostLookups = 2000
	if _, isKnown := c.known[key]; !isKnown && c.object != nil && len(c.known) < mostLookups {
		c.known[key] = bytes.Contains(c.object, []byte(key+"\x00"))
	}
	return c.known[key] || c.object == nil
}

func (l Library) CheckRules(text string) []mpi.Finding {
	c := &checker{Library: l, text: text, known: map[string]bool{}}
	c.object, _ = mpi.Constants(mpi.Main(l.description.Paths())) // names are not checked then
	decoder := json.NewDecoder(strings.NewReader(text))
	root, err := readTree(decoder, 0)
	if err != nil || len(root) == 0 {
		c.fault(branch{end: decoder.InputOffset()}, fmt.Sprintf("this is no selection tree (%v)", cmp.Or(err, errors.New("it is empty"))), "crashes in MPI_Init")
		return c.findings.List
	} else if decoder.More() {
		c.fault(branch{end: decoder.InputOffset()}, "more follows the tree's closing brace", "ignores it")
	}
	builtIn := l.trees()[treeLayers[0].file]
	var missing []string
	for _, b := range builtIn {
		if root.at(b.key) == nil {
			missing = append(missing, strings.TrimPrefix(b.key, "collective="))
		}
	}
	if len(missing) > 0 && strings.Contains(text, treeLayers[0].leafPrefix) {
		c.fault(branch{}, "it leaves out "+strings.Join(missing, ", "), "crashes at the first call of one")
	}
	for _, b := range root {
		if builtIn.at(b.key) == nil {
			c.fault(b, fmt.Sprintf("%q is not collective=NAME of a collective", b.key), "aborts in MPI_Init")
		}
		if len(b.tree) == 0 {
			c.fault(b, fmt.Sprintf("%q leads to no algorithm", b.key), "aborts")
		}
		c.check(collectives.Op(strings.TrimPrefix(b.key, "collective=")), b.tree, nil)
	}
	return c.findings.List
}

func (c *checker) add(at branch, finding mpi.Finding) {
	if kept := c.findings.Add(finding); kept != nil {
		kept.Line = 1 + strings.Count(c.text[:at.end], "\n")
	}
}

func (c *checker) fault(at branch, problem, effect string) {
	c.add(at, mpi.Finding{Severity: mpi.Fault, Problem: problem, Effect: effect})
}

// check looks at the branches that calls reach after passing some tests.
func (c *checker) check(op collectives.Op, t tree, passed []string) {
	highest := map[string]int{}
	for i, b := range t {
		subject, limit, isBound := bound(b.key)
		earlier, repeated := highest[subject]
		switch highest[subject] = limit; {
		case slices.ContainsFunc(t[max(i-1, 0):i], branch.isLeaf):
			c.fault(b, fmt.Sprintf("%q follows a leaf", b.key), "never reaches it")
			continue
		case b.isLeaf():
			c.checkLeaf(op, b, passed)
			continue
		case !knownTest.MatchString(b.key) || limit > math.MaxInt32:
			c.fault(b, fmt.Sprintf("%q is no test", b.key), "aborts in MPI_Init, or misreads it")
		case b.key == "any" && strings.HasPrefix(c.description.Version, "4.0") && c.description.Family == Families[0]:
			c.fault(b, `this version has no test "any": write it like avg_msg_size=any`, "aborts in MPI_Init")
		case len(b.tree) == 0:
			c.fault(b, fmt.Sprintf("%q leads to no algorithm", b.key), "aborts")
		case strings.HasSuffix(b.key, "any") && i < len(t)-1:
			c.fault(b, fmt.Sprintf("%q is not last; were the keys sorted?", b.key), "never reaches what follows, or aborts")
		case isBound && repeated && limit <= earlier:
			c.fault(b, fmt.Sprintf("%q follows a test that takes all it would", b.key), "never reaches it")
		case isBound && i == len(t)-1:
			c.fault(b, fmt.Sprintf("no %s=any follows %q", subject, b.key), "aborts, or finds no algorithm")
		case subject == "avg_msg_size" && !slices.Contains([]string{"allreduce", "alltoall", "bcast", "reduce"}, strings.TrimPrefix(string(op), "i")):
			c.fault(b, fmt.Sprintf("%s has no avg_msg_size", op), "aborts at the first call")
		}
		path := append(slices.Clone(passed), b.key)
		if b.key == enough.pass && t.at(enough.fail) == nil {
			path = passed // it guards nothing alone
		} else if subject == rankSubject && isBound && repeated && limit == earlier+1 && limit&(limit-1) == 0 {
			path = append(path, powerOfTwo.pass) // it takes that one count
		}
		c.check(op, b.tree, path)
	}
}

func (c *checker) checkLeaf(op collectives.Op, leaf branch, passed []string) {
	c.variable = cmp.Or(c.variable, variableFor(leaf.key))
	switch owner := leafOwner.FindStringSubmatch(leaf.key); {
	case !c.has(leaf.key):
		c.fault(leaf, fmt.Sprintf("the library has no %.100s", leaf.key), "aborts in MPI_Init")
		return
	case variableFor(leaf.key) != c.variable:
		c.fault(leaf, fmt.Sprintf("%s is for %s, and the leaves before it for %s", leaf.key, variableFor(leaf.key), c.variable), "aborts in MPI_Init")
		return
	case owner != nil && !strings.EqualFold(owner[1], string(op)):
		c.fault(leaf, fmt.Sprintf("%s is not for %s", leaf.key, op), "aborts at the first call")
		return
	}
	if !slices.Contains(collectives.All(), op) || !strings.HasPrefix(leaf.key, treeLayers[0].leafPrefix) || slices.Contains(passed, "comm_type=inter") {
		return
	}
	i := slices.IndexFunc(c.description.Algorithms, func(a mpi.Algorithm) bool { return a.Op == op && leafKey(op, a.Name) == leaf.key })
	if i < 0 {
		return
	}
	name := c.description.Algorithms[i].Name
	a := algorithmOf(op, name)
	if a.radix != "" && !slices.ContainsFunc(leaf.tree, func(b branch) bool { return strings.HasPrefix(b.key, "k=") }) {
		c.fault(leaf, name+" lacks its radix, k", "may crash")
	}
	guards := a.guards
	if op == collectives.Alltoall && !slices.Contains(notRaced, name) && name != "nb" {
		guards = append(guards, notInPlace)
	}
	for _, g := range guards {
		if !slices.Contains(passed, g.pass) {
			c.add(leaf, mpi.Finding{Severity: mpi.Caution, Needs: collectives.Fast,
				Problem: fmt.Sprintf("%s %s is not kept from calls with %s", op, name, g.fail), Effect: "may abort or give wrong data on those"})
		}
	}
}

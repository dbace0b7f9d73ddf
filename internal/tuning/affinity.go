package tuning

import "strings"

// An Affinity is how a layout's ranks lie on their nodes. What is not known is empty.
type Affinity struct {
	// Mapping is empty too where it makes no difference: on one node, or at one rank a node.
	Mapping Mapping `json:"mapping,omitempty"`
	Binding Binding `json:"binding,omitempty"`
}

// A Mapping is the order in which nodes get their ranks.
type Mapping string

// The mappings.
const (
	InBlocks Mapping = "block"  // each node has consecutive ranks
	Dealt    Mapping = "cyclic" // ranks go round the nodes
)

// A Binding is what each rank is held to.
type Binding string

// The bindings.
const (
	ToCore  Binding = "core"
	ToCores Binding = "cores" // several, such as a socket's or all
	Unbound Binding = "none"
)

var (
	mappingWords = map[Mapping]string{InBlocks: "in blocks", Dealt: "dealt round the nodes"}
	bindingWords = map[Binding]string{ToCore: "bound to a core", ToCores: "free to move among several cores", Unbound: "unbound"}
)

// String describes the ranks, as in "in blocks and unbound".
func (a Affinity) String() string {
	return strings.TrimSuffix(strings.TrimPrefix(mappingWords[a.Mapping]+" and "+bindingWords[a.Binding], " and "), " and ")
}

// Unlike returns the parts of a that are known to differ from another. Ranks
// that may move are alike, however many cores they may move among.
func (a Affinity) Unlike(other Affinity) (differing Affinity) {
	if other.Mapping != "" && a.Mapping != other.Mapping {
		differing.Mapping = a.Mapping
	}
	if other.Binding != "" && (a.Binding == ToCore) != (other.Binding == ToCore) {
		differing.Binding = a.Binding
	}
	return differing
}

package tuning

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"switchpoint/collectives"
)

// Folder stands, in a deployment, for the folder that will hold its files.
const Folder = "{folder}"

// A Variable is an environment variable.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Separator, if set, makes the value an item to add to the list that the variable has.
	Separator string `json:"separator,omitempty"`
}

func (v Variable) String() string { return v.Name + "=" + v.Value }

// A Group is variables that only work together.
type Group struct {
	Name      string     `json:"name"`
	Variables []Variable `json:"variables"`
	// Premises are patterns of the variables that the group may depend on. The
	// library says what a user's change to one of them spoils.
	Premises []string `json:"premises"`
	// Omissions are sets of collectives. For each, the group's files have copies
	// that lack their rules, named by FileWithout.
	Omissions [][]collectives.Op `json:"omissions,omitempty"`
	// Skip, if set, names the list of collectives whose rules are to be ignored. No copies are needed then.
	Skip string `json:"skip,omitempty"`
	// HostOnly says that the library applies it only to buffers in the host's memory.
	HostOnly bool `json:"host_only,omitempty"`
}

// FileWithout names the copy of a file that lacks some collectives' rules.
func FileWithout(name string, omission []collectives.Op) string {
	extension := path.Ext(name)
	name = strings.TrimSuffix(name, extension) + "-without"
	for _, op := range omission {
		name += "-" + string(op)
	}
	return name + extension
}

// Without returns the group with its variables naming the files of one of its omissions.
func (g Group) Without(omission []collectives.Op) Group {
	g.Variables, g.Omissions = slices.Clone(g.Variables), nil
	for i, v := range g.Variables {
		if strings.HasPrefix(v.Value, Folder) {
			g.Variables[i].Value = FileWithout(v.Value, omission)
		}
	}
	return g
}

// Skipping returns a group that has a Skip, told to ignore some collectives' rules.
func (g Group) Skipping(ops ...collectives.Op) Group {
	g.Variables = slices.Clone(g.Variables)
	for _, op := range ops {
		g.Variables = append(g.Variables, Variable{Name: g.Skip, Value: string(op), Separator: ","})
	}
	return g
}

// RulesGroup names the group that delivers algorithm rules.
const RulesGroup = "algorithm rules"

// A File is a generated file.
type File struct {
	Name    string
	Content string
}

// A Deployment is choices in the form that a library reads.
type Deployment struct {
	Groups []Group
	Files  []File
}

// A Deployer delivers choices to a library. Publishing and verification use the
// same one, so that what was verified is what jobs get.
type Deployer interface {
	// Deploy leaves communicators of a size that no block names at the default,
	// under confined candidates.
	Deploy(settings Settings, blocks []Block) Deployment
}

// Variables returns the variables of all groups.
func (d Deployment) Variables() []Variable {
	var variables []Variable
	for _, group := range d.Groups {
		variables = append(variables, group.Variables...)
	}
	return variables
}

// AddKnobs gives each knob a group. A variable that an eager limit's group has set keeps that value.
func (d *Deployment) AddKnobs(settings Settings, premises func(name string) []string) {
	for _, knob := range settings.Choices().Knobs {
		if !slices.ContainsFunc(d.Variables(), func(v Variable) bool { return v.Name == knob.Name }) {
			d.Groups = append(d.Groups, Group{Name: knob.Name, Variables: []Variable{{Name: knob.Name, Value: knob.Value}}, Premises: premises(knob.Name)})
		}
	}
}

// In returns the deployment with its variables naming files in a folder.
func (d Deployment) In(folder string) Deployment {
	placed := Deployment{slices.Clone(d.Groups), d.Files}
	for i := range placed.Groups {
		variables := slices.Clone(placed.Groups[i].Variables)
		for j := range variables {
			variables[j].Value = strings.ReplaceAll(variables[j].Value, Folder, folder)
		}
		placed.Groups[i].Variables = variables
	}
	return placed
}

// A Block is the rules for communicators of one size, or of a range of sizes.
type Block struct {
	Ranks int
	// Further is how many rank counts after Ranks share the rules.
	Further int
	// PPN is that of the layout which the rules are for.
	PPN   int
	Rules collectives.Rules
}

// Last returns the block's largest rank count.
func (b Block) Last() int { return b.Ranks + b.Further }

// RulesFor returns one collective's.
func (b Block) RulesFor(op collectives.Op) collectives.Rules {
	return slices.DeleteFunc(slices.Clone(b.Rules), func(rule collectives.Rule) bool { return rule.Op != op })
}

// Layout returns the first layout that the rules are for.
func (b Block) Layout() Layout { return Packed(b.Ranks, cmp.Or(b.PPN, b.Ranks)) }

// Rescale returns the sizes a rank that a rule covers on one of the block's counts,
// where a library goes by the total over all ranks. A rule's own sizes are those on
// the first count. It may be left with none.
func (b Block) Rescale(rule collectives.Rule, ranks int) collectives.Rule {
	rule.FromBytes, rule.ToBytes = (rule.FromBytes*b.Ranks+ranks-1)/ranks, ((rule.ToBytes+1)*b.Ranks-1)/ranks
	return rule
}

// FileOf returns the generated file that a variable's value names. A list of the
// site's own files may follow it.
func FileOf(value string) string {
	if before, _, isList := strings.Cut(value, ".conf,"); isList {
		return before + ".conf"
	}
	return value
}

package openmpi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const (
	envPrefix  = "OMPI_MCA_"
	rulesName  = "rules.conf"
	paramsName = "mca-params.conf"
	// fragmentsPerSegment keeps room for as many eager messages as a raised
	// limit needs. With too few, even 8-byte calls run 50 times slower.
	fragmentsPerSegment = 256
)

func variable(name, value string) tuning.Variable {
	return tuning.Variable{Name: envPrefix + name, Value: value}
}

// btl returns the start of a transport's parameter names.
func (l Library) btl(transport protocols.Transport) string {
	switch {
	case transport == protocols.Network:
		return "btl_tcp_"
	case strings.HasPrefix(l.description.Version, "4."):
		return "btl_vader_"
	}
	return "btl_sm_"
}

func (l Library) number(name string) int {
	value, _ := strconv.Atoi(l.parameter(name)) // 0 if the component is not built
	return value
}

// EagerLimit implements mpi.Library.
func (l Library) EagerLimit(transport protocols.Transport) int {
	return l.number(l.btl(transport) + "eager_limit")
}

// Deploy implements mpi.Library.
func (l Library) Deploy(settings []protocols.Setting, blocks []tuning.Block) tuning.Deployment {
	var deployment tuning.Deployment
	if slices.ContainsFunc(blocks, func(b tuning.Block) bool { return len(b.Rules) > 0 }) {
		deployment = l.deployRules(rulesFile(blocks, l.algorithmID))
	}
	for _, setting := range settings {
		deployment.Groups = append(deployment.Groups, l.protocolGroup(setting))
	}
	// No spaces around the sign: 5.0's --tune refuses them.
	var params strings.Builder
	for _, v := range deployment.Variables() {
		fmt.Fprintln(&params, strings.TrimPrefix(v.String(), envPrefix))
	}
	deployment.Files = append(deployment.Files, tuning.File{Name: paramsName, Content: params.String()})
	return deployment
}

func (l Library) deployRules(content string) tuning.Deployment {
	return tuning.Deployment{
		Files: []tuning.File{{Name: rulesName, Content: content}},
		Groups: []tuning.Group{{
			Name:      tuning.RulesGroup,
			Variables: append(l.Racing(), variable("coll_tuned_dynamic_rules_filename", tuning.Folder+"/"+rulesName)),
			// In 4.1 a rule would beat a user's forced algorithm.
			Premises: []string{envPrefix + "coll", envPrefix + "coll_tuned_*", envPrefix + "coll_*_priority",
				envPrefix + "coll_*_enable", envPrefix + "coll_han_*", envPrefix + "pml"},
		}},
	}
}

// protocolGroup sets an eager limit, and raises what is coupled to it.
func (l Library) protocolGroup(setting protocols.Setting) tuning.Group {
	btl := l.btl(setting.Transport)
	group := tuning.Group{
		Name:      strings.ReplaceAll(string(setting.Transport), "_", "-") + " eager limit",
		Variables: []tuning.Variable{variable(btl+"eager_limit", strconv.Itoa(setting.EagerLimit))},
	}
	raise := func(name string, value int) {
		if value > l.number(btl+name) {
			group.Variables = append(group.Variables, variable(btl+name, strconv.Itoa(value)))
		}
	}
	raise("max_send_size", setting.EagerLimit)
	spellings := []string{btl}
	if setting.Transport == protocols.SharedMemory {
		raise("segment_size", fragmentsPerSegment*(setting.EagerLimit&^1023))
		spellings = []string{"btl_vader_", "btl_sm_"}
		group.Premises = []string{envPrefix + "smsc", envPrefix + "btl_vader_single_copy_mechanism"}
	}
	for _, spelling := range spellings {
		for _, name := range []string{"*eager_limit", "max_send_size", "segment_size"} {
			group.Premises = append(group.Premises, envPrefix+spelling+name)
		}
	}
	return group
}

// Canary implements mpi.Library. It names an algorithm that does not exist, for
// which coll/tuned returns an error.
func (l Library) Canary(block tuning.Block) tuning.Deployment {
	const noSuchAlgorithm = 99
	if l.siteChoice() != "" {
		return tuning.Deployment{}
	}
	deployment := l.deployRules(rulesFile([]tuning.Block{block}, func(collectives.Op, string) int { return noSuchAlgorithm }))
	deployment.Groups[0].Variables = append(deployment.Groups[0].Variables, variable("coll_base_verbose", "10"))
	return deployment
}

// siteChoice returns a parameter by which the default already chooses
// algorithms. Rules would replace such a choice, or switch a dormant one on.
func (l Library) siteChoice() string {
	for _, p := range l.description.Parameters {
		if strings.HasSuffix(p.Name, "_algorithm") && p.Value != "ignore" || strings.HasSuffix(p.Name, "_filename") && p.Value != "" {
			return p.String()
		}
	}
	return ""
}

var selectedComponent = regexp.MustCompile(`selecting +(\w+), priority +(\d+), Enabled`)

// bystanders outrank coll/tuned, but pass calls on to it or serve single ranks.
var bystanders = []string{"cuda", "monitoring", "self", "sync"}

// Obstacle implements mpi.Library.
func (l Library) Obstacle(messages string) string {
	if choice := l.siteChoice(); choice != "" {
		return "the default already sets " + choice + ", which rules would override; remove it to tune algorithms"
	}
	var above []string
	for _, match := range selectedComponent.FindAllStringSubmatch(messages, -1) {
		priority, _ := strconv.Atoi(match[2])
		if priority > l.number("coll_tuned_priority") && !slices.Contains(bystanders, match[1]) {
			above = append(above, match[1])
		}
	}
	slices.Sort(above)
	names := strings.Join(slices.Compact(above), ",")
	return fmt.Sprintf("another component (%s) runs them, so coll/tuned's rules would have no effect", cmp.Or(names, "unknown"))
}

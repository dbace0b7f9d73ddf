package openmpi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

const (
	envPrefix  = "OMPI_MCA_"
	rulesName  = "rules.conf"
	hanName    = "han.conf"
	jsonName   = "rules.json"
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
	case l.isVersion4():
		return "btl_vader_"
	}
	return "btl_sm_"
}

func (l Library) Limits(transport protocols.Transport) []protocols.Limit {
	limits := ucx.Limits(l.description)
	if bytes := l.description.Number(l.btl(transport) + "eager_limit"); bytes > 0 {
		limits = slices.Insert(limits, 0, protocols.Limit{Bytes: bytes})
	}
	return limits
}

func (l Library) Deploy(settings tuning.Settings, blocks []tuning.Block) tuning.Deployment {
	deployment := l.deployRules(blocks, l.rulesFile(blocks))
	l.addOmissions(&deployment, blocks)
	for _, setting := range settings.Limits() {
		if setting.Layer != ucx.Layer {
			deployment.Groups = append(deployment.Groups, l.protocolGroup(setting))
		}
	}
	if group, isSet := ucx.Group(l.description, settings.Limits()); isSet {
		deployment.Groups = append(deployment.Groups, group)
	}
	deployment.AddKnobs(settings, l.knobPremises)
	l.forwardLayers(&deployment)
	// No spaces around the sign: 5.0's --tune refuses them.
	var params strings.Builder
	for _, v := range deployment.Variables() {
		if name, isParameter := strings.CutPrefix(v.Name, envPrefix); !isParameter {
			fmt.Fprintln(&params, "-x", v)
		} else if !strings.HasPrefix(name, "mca_base_env") {
			fmt.Fprintf(&params, "%s=%s\n", name, v.Value)
		}
	}
	deployment.Files = append(deployment.Files, tuning.File{Name: paramsName, Content: params.String()})
	return deployment
}

func rulesPremises() []string {
	return []string{envPrefix + "coll", envPrefix + "coll_tuned_*", envPrefix + "coll_*_priority",
		envPrefix + "coll_*_enable", envPrefix + "coll_han_*", envPrefix + "coll_ucc_*", envPrefix + "pml"}
}

func (l Library) deployRules(blocks []tuning.Block, rules tuning.File) (deployment tuning.Deployment) {
	group := tuning.Group{Name: tuning.RulesGroup, Variables: l.globals(blocks), Premises: rulesPremises()}
	for _, v := range group.Variables {
		if strings.HasPrefix(v.Name, envPrefix+libnbc) {
			group.Premises = append(group.Premises, v.Name)
		}
	}
	add := func(name, content, component, enabler string) {
		if content != "" {
			deployment.Files = append(deployment.Files, tuning.File{Name: name, Content: content})
			enabling := variable(component+enabler, "1")
			group.Variables = slices.DeleteFunc(group.Variables, func(v tuning.Variable) bool { return v == enabling })
			group.Variables = append(group.Variables, enabling, variable(component+"dynamic_rules_filename", tuning.Folder+"/"+name))
		}
	}
	add(rules.Name, rules.Content, "coll_tuned_", "use_dynamic_rules")
	add(hanName, l.hanFile(blocks), "coll_han_", "use_dynamic_file_rules")
	if tune := uccTuning(blocks); tune != "" {
		list, files := l.forwarding("forward-ucc.conf", []string{uccTune}, []string{uccTune})
		group.HostOnly = len(group.Variables) == 0
		group.Variables, deployment.Files = append(group.Variables, tuning.Variable{Name: uccTune, Value: tune}, list), append(deployment.Files, files...)
		group.Premises = append(group.Premises, "UCC_*TUNE", "UCC_*TLS", "UCC_CLS", envPrefix+"mca_base_env*")
	}
	if len(group.Variables) > 0 {
		deployment.Groups = []tuning.Group{group}
	}
	return deployment
}

// protocolGroup sets an eager limit, and raises what is coupled to it.
func (l Library) protocolGroup(setting protocols.Setting) tuning.Group {
	btl := l.btl(setting.Transport)
	group := tuning.Group{
		Name:      setting.Transport.LimitName(),
		Variables: []tuning.Variable{variable(btl+"eager_limit", strconv.Itoa(setting.EagerLimit))},
	}
	raise := func(name string, value int) {
		if value > l.description.Number(btl+name) {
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

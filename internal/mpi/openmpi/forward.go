package openmpi

import (
	"cmp"
	"slices"
	"strings"

	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/tuning"
)

// forwardLayers has mpirun take the variables of UCX and libfabric to other hosts. One list takes them all, so they become one group.
func (l Library) forwardLayers(deployment *tuning.Deployment) {
	var group tuning.Group
	var names, lines []string
	deployment.Groups = slices.DeleteFunc(deployment.Groups, func(g tuning.Group) bool {
		v := g.Variables[0]
		if !layers.Owns(v.Name) {
			return false
		}
		group.Name, group.Variables, group.Premises = strings.TrimPrefix(group.Name+", "+g.Name, ", "), append(group.Variables, v), append(group.Premises, g.Premises...)
		names, lines = append(names, v.Name), append(lines, v.String())
		return true
	})
	if len(names) == 0 {
		return
	}
	list, files := l.forwarding("forward.conf", names, lines)
	group.Variables, deployment.Files = append(group.Variables, list), append(deployment.Files, files...)
	group.Premises = append(group.Premises, envPrefix+"pml", envPrefix+"mca_base_env*")
	deployment.Groups = append(deployment.Groups, group)
}

// forwarding returns an addition to the list that has mpirun take variables to other hosts, given as -x takes
// them too. Each version has one way that works beside a user's own -x. That of 4.1 needs a file.
func (l Library) forwarding(file string, names, arguments []string) (list tuning.Variable, files []tuning.File) {
	name, separator := "mca_base_env_list", cmp.Or(l.description.Parameter("mca_base_env_list_delimiter"), ";")
	value := strings.Join(names, separator)
	// A site that has such a list in 4.1 has ruled -x out already.
	if l.isVersion4() && l.description.Parameter(name) == "" {
		name, value, separator = "mca_base_envar_file_prefix", tuning.Folder+"/"+file, ","
		files = []tuning.File{{Name: file, Content: "-x " + strings.Join(arguments, "\n-x ") + "\n"}}
	}
	if site := l.description.Parameter(name); site != "" {
		value += separator + site
	}
	return tuning.Variable{Name: envPrefix + name, Value: value, Separator: separator}, files
}

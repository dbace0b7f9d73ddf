package openmpi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/layers"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
)

// The site's parameter files.
const siteName, overrideName = "openmpi-mca-params.conf", "openmpi-mca-params-override.conf"

// siteSettings returns what the site's files set. They are part of the fingerprint, so
// they are still what the sweep had. A host without the library cannot tell.
func (l Library) siteSettings() (settings []tuning.Variable, isKnown bool) {
	var paths []string
	for _, part := range l.description.Parts {
		if name := filepath.Base(part.Path); part.Hash != "" && (name == siteName || name == overrideName) {
			if _, err := os.Stat(part.Path); err != nil {
				return nil, false
			}
			paths = append(paths, part.Path)
		}
	}
	return mpi.Assigned(fileAssignments(paths)), true
}

// Parameter files count as well as
// variables, because the variables of a tuning would beat them.
func (l Library) UserSettings(env, args []string) []tuning.Variable {
	var files, assignments []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch name {
		case "HOME":
			files = append(files, filepath.Join(value, ".openmpi", "mca-params.conf"))
		case envPrefix + "mca_base_param_files", envPrefix + "mca_param_files", envPrefix + "mca_base_envar_file_prefix":
			files = append(files, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ':' })...)
		}
		if strings.HasPrefix(name, envPrefix) || layers.Owns(name) || strings.HasPrefix(name, uccPrefix) {
			assignments = append(assignments, entry)
		}
	}
	given := options(args)
	for _, o := range given {
		if o.Name == "tune" || o.Name == "am" {
			files = append(files, strings.Split(o.Value, ",")...)
		}
	}

	return mpi.Assigned(slices.Concat(ucx.UserAssignments(env), fileAssignments(files), assignments, optionAssignments(given)))
}

func (Library) EagerVariables() []string {
	return []string{envPrefix + "btl_*_eager_limit", "UCX_RNDV_THRESH"}
}

func optionAssignments(given []cluster.Option) []string {
	var assignments []string
	for _, o := range given {
		switch {
		case o.Name == "mca" || o.Name == "gmca" || o.Name == "omca":
			assignments = append(assignments, envPrefix+o.Value)
		case o.Name == "x" && strings.Contains(o.Value, "="):
			assignments = append(assignments, o.Value)
		}
	}
	return assignments
}

// fileAssignments reads lines of "name = value", or of a launcher's options.
func fileAssignments(paths []string) (assignments []string) {
	for _, line := range mpi.ReadSettings(paths...) {
		if strings.HasPrefix(line, "-") {
			assignments = append(assignments, optionAssignments(options(strings.Fields(line)))...)
		} else if !strings.HasPrefix(line, "#") {
			assignments = append(assignments, mpi.Assignments(envPrefix+line)...)
		}
	}
	return assignments
}

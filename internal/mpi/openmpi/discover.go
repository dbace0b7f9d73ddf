// Package openmpi tunes Open MPI 4.1 and 5.0: the algorithms of coll/tuned,
// and the eager limits of the shared-memory and TCP transports.
package openmpi

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/proc"
	"switchpoint/internal/tuning"
	"switchpoint/internal/usage"
)

// Family names Open MPI in descriptions and fingerprints.
const Family = "openmpi"

var (
	bannerVersion = regexp.MustCompile(`(?:\(Open ?(?:MPI|RTE)\)|: Open MPI) (\d+\.\d+)(\S*)`)
	algorithmLine = regexp.MustCompile(`(?m)^mca:coll:tuned:param:coll_tuned_(\w+)_algorithm:enumerator:value:([1-9]\d*):(.+)$`)
	parameterLine = regexp.MustCompile(`(?m)^mca:\w+:\w+:param:(btl_(?:vader|sm|tcp)_(?:eager_limit|max_send_size|segment_size)|` +
		`coll_tuned_(?:\w+_algorithm|dynamic_rules_filename|use_dynamic_rules|priority)):value:(.*)$`)
)

// supported are the series whose hazards the allow-lists were checked against.
var supported = []string{"4.1", "5.0"}

// A Library is one installed Open MPI.
type Library struct{ description mpi.Description }

// New returns the library that Discover described.
func New(description mpi.Description) Library { return Library{description} }

// Describe implements mpi.Library.
func (l Library) Describe() mpi.Description { return l.description }

func (l Library) parameter(name string) string {
	for _, parameter := range l.description.Parameters {
		if parameter.Name == name {
			return parameter.Value
		}
	}
	return ""
}

// Recognises reports whether the output of "mpirun --version" is Open MPI's.
func Recognises(banner string) bool { return bannerVersion.MatchString(banner) }

// Discover describes the Open MPI whose launcher printed a recognised banner.
func Discover(ctx context.Context, launcher mpi.Launcher, banner string, env []string) (mpi.Description, error) {
	match := bannerVersion.FindStringSubmatch(banner)
	version := match[1] + match[2]
	if !slices.Contains(supported, match[1]) {
		return mpi.Description{}, usage.Mark(fmt.Errorf("%s is Open MPI %s, and only %s are supported: choose another with --mpirun",
			launcher.Path, version, strings.Join(supported, " and ")))
	}
	tool, ok := launcher.Sibling("ompi_info")
	if !ok {
		return mpi.Description{}, fmt.Errorf("there is no ompi_info beside %s: give the real launcher's path with --mpirun", launcher.Path)
	}
	info, err := proc.Output(ctx, env, tool, "--all", "--parsable")
	if err != nil {
		return mpi.Description{}, err
	}

	// Where transports are plug-ins, they link UCX and libfabric and libmpi does not.
	plugins, err := filepath.Glob(filepath.Join(infoValue(info, "path:pkglibdir"), "mca_*"))
	if err != nil {
		return mpi.Description{}, err
	}
	plugins = slices.DeleteFunc(plugins, func(path string) bool {
		return !slices.Contains([]string{"mca_coll_tuned.so", "mca_pml_ucx.so", "mca_mtl_ofi.so"}, filepath.Base(path))
	})
	objects, err := mpi.LinkedStack(ctx, env, append(plugins, tool)...)
	if err != nil {
		return mpi.Description{}, err
	}
	etc := infoValue(info, "path:sysconfdir")
	siteFiles := []string{filepath.Join(etc, "openmpi-mca-params.conf"), filepath.Join(etc, "openmpi-mca-params-override.conf")}
	identity, err := mpi.Identify(Family, version, launcher, slices.Concat(objects, plugins, siteFiles))
	description := parseInfo(info)
	description.Identity = identity
	return description, err
}

func infoValue(info, key string) string {
	for line := range strings.Lines(info) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return strings.Trim(value, "\"\n")
		}
	}
	return ""
}

func parseInfo(info string) mpi.Description {
	var description mpi.Description
	for _, match := range algorithmLine.FindAllStringSubmatch(info, -1) {
		if op, err := collectives.ParseOp(match[1]); err == nil {
			id, _ := strconv.Atoi(match[2]) // the pattern admits only digits
			description.Algorithms = append(description.Algorithms, mpi.Algorithm{Op: op, Name: match[3], ID: id})
		}
	}
	for _, match := range parameterLine.FindAllStringSubmatch(info, -1) {
		description.Parameters = append(description.Parameters, tuning.Variable{Name: match[1], Value: match[2]})
	}
	return description
}

// CompilerEnv implements mpi.Library.
func (l Library) CompilerEnv(ctx context.Context, mpicc string, env []string) ([]string, error) {
	banner, _ := proc.Output(ctx, env, mpicc, "--showme:version") // other libraries' wrappers fail here
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if match := bannerVersion.FindStringSubmatch(banner); match == nil || match[1]+match[2] != l.description.Version {
		return nil, usage.Mark(fmt.Errorf("the compiler %s and the launcher %s (Open MPI %s) are from different libraries: "+
			"name the launcher's own compiler with --mpicc", mpicc, l.description.Launcher, l.description.Version))
	}
	command, err := proc.Output(ctx, env, mpicc, "--showme:command")
	if err != nil {
		return nil, err
	}
	// conda-forge's wrapper names a compiler that is not installed with it.
	compiler, _, _ := strings.Cut(strings.TrimSpace(command), " ")
	if _, err := exec.LookPath(compiler); err != nil {
		env = append(slices.Clone(env), "OMPI_CC=cc")
	}
	return env, nil
}

// Package openmpi tunes Open MPI 4.1 to 6.0: which component runs a collective,
// the algorithms of coll/tuned, and the eager limits and other knobs of shared memory, TCP and UCX.
package openmpi

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// Family names Open MPI in descriptions and fingerprints.
const Family = "openmpi"

var (
	bannerVersion = regexp.MustCompile(`(?:\(Open ?(?:MPI|RTE)\)|: Open MPI|^Open MPI) v?(\d+\.\d+)(\S*)`)
	allocatorLine = regexp.MustCompile(`MCA ras: (\w+)|mca:ras:(\w+):version:"mca`)
	algorithmLine = regexp.MustCompile(`(?m)^mca:coll:\w+:param:coll_(?:tuned|libnbc)_(\w+)_algorithm:enumerator:value:([1-9]\d*):(.+)$`)
	parameterLine = regexp.MustCompile(`(?m)^mca:\w+:\w+:param:(btl_(?:vader|sm|tcp)_(?:eager_limit|max_send_size|segment_size)|` +
		`btl_vader_single_copy_mechanism|btl_tcp_links|coll_[a-z0-9]+_(?:priority|enable)|` +
		`coll_tuned_(?:\w+_algorithm|bcast_algorithm_knomial_radix|dynamic_rules_filename|use_dynamic_rules)|` +
		`coll_han_(?:\w+_segsize|\w+_global_communicator_module|use_\w+_algorithm|dynamic_rules_filename)|coll_ucc_cts|coll_libnbc_\w+_algorithm|` +
		`mca_base_env_list|mca_base_env_list_delimiter|mca_base_envar_file_prefix):value:(.*)$`)
)

// Tool tells the version of a build that has no launcher.
const Tool = "ompi_info"

// allocatorList is a description's parameter: the components by which the launcher can learn a job's nodes.
const allocatorList = "allocators"

// A Library is one installed Open MPI.
type Library struct{ description mpi.Description }

// New returns the library that Discover described.
func New(description mpi.Description) Library { return Library{description} }

func (l Library) Describe() mpi.Description { return l.description }

// Recognises reports whether the output of "mpirun --version" is Open MPI's.
func Recognises(banner string) bool { return bannerVersion.MatchString(banner) }

// Discover describes the Open MPI whose launcher printed a recognised banner.
func Discover(ctx context.Context, tools mpi.Tools, banner string) (mpi.Description, error) {
	launcher, env := tools.Launcher, tools.Env
	match := bannerVersion.FindStringSubmatch(banner)
	version := match[1] + match[2]
	if !slices.Contains(supported, match[1]) {
		return mpi.Description{}, usage.Mark(fmt.Errorf("%s is Open MPI %s, and only %s are supported: choose another with --mpirun",
			launcher.Path, version, strings.Join(supported, ", ")))
	}
	tool, ok := launcher.Sibling(Tool)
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
	siteFiles := []string{filepath.Join(etc, siteName), filepath.Join(etc, overrideName)}
	identity, err := mpi.Identify(Family, version, launcher, slices.Concat(objects, plugins, siteFiles, ucx.SiteFiles(objects)))
	description := parseInfo(info)
	description.Parameters = append(description.Parameters, describeCM(info, "/dev")...)
	description.Identity, description.Parameters = identity, append(description.Parameters, ucx.Describe(objects)...)
	description.Parameters = slices.Concat(description.Parameters, describeUCC(ctx, tools, description), describeAllocators(ctx, tools, info))
	if description.Untested = match[1] == untested; strings.HasPrefix(banner, "Open MPI v") {
		description.LauncherVersion = "v" + version
	}
	return description, err
}

// From 5.0 on the launcher is PRRTE's, which has a tool of its own.
func describeAllocators(ctx context.Context, tools mpi.Tools, info string) []tuning.Variable {
	if tool, isThere := tools.Launcher.Sibling("prte_info"); isThere && !allocatorLine.MatchString(info) {
		info, _ = proc.Output(ctx, tools.Env, tool) // they are not known then
	}
	var names []string
	for _, match := range allocatorLine.FindAllStringSubmatch(info, -1) {
		names = append(names, match[1]+match[2])
	}
	return []tuning.Variable{{Name: allocatorList, Value: strings.Join(names, " ")}}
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
		description.Parameters = append(description.Parameters, tuning.Variable{Name: match[1], Value: strings.Trim(match[2], `"`)})
	}
	return description
}

func (l Library) Compiler(ctx context.Context, tools mpi.Tools) (bench.Compiler, error) {
	mpicc, err := tools.FindMpicc()
	if err != nil {
		return bench.Compiler{}, err
	}
	banner, _ := proc.Output(ctx, tools.Env, mpicc, "--showme:version") // other libraries' wrappers fail here
	if match := bannerVersion.FindStringSubmatch(banner); match == nil || match[1]+match[2] != l.description.Version {
		return bench.Compiler{}, cmp.Or(context.Cause(ctx), tools.Mismatch("the launcher is Open MPI "+l.description.Version))
	}
	command, err := proc.Output(ctx, tools.Env, mpicc, "--showme:command")
	return bench.Compiler{Path: mpicc, Env: tools.EnvFor(command, "OMPI_CC")}, err
}

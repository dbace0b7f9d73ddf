package ucx

import (
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/environ"
)

const settingsFile = "ucx.conf"

// SiteFiles returns where the UCX among a library's objects, if any, looks for the
// site's settings. Older versions look in etc itself.
func SiteFiles(objects []string) []string {
	i := slices.IndexFunc(objects, isUCX)
	if i < 0 {
		return nil
	}
	etc := filepath.Join(filepath.Dir(objects[i]), "..", "etc")
	return []string{filepath.Join("/etc/ucx", settingsFile), filepath.Join(etc, settingsFile), filepath.Join(etc, "ucx", settingsFile)}
}

// UserAssignments returns what a user's files set, the weakest first. A variable
// would beat them all. Sections for other processors count too, which errs towards the user.
func UserAssignments(env []string) []string {
	var paths []string
	for _, folder := range []string{environ.Get(env, "HOME"), environ.Get(env, "UCX_CONFIG_DIR"), "."} {
		if folder != "" {
			paths = append(paths, filepath.Join(folder, settingsFile))
		}
	}
	return slices.DeleteFunc(mpi.Assignments(mpi.ReadSettings(paths...)...), func(assignment string) bool { return !strings.HasPrefix(assignment, "UCX_") })
}

package publish

import (
	"path/filepath"

	"switchpoint/internal/serve/requests"
)

// DemandName is the folder that says what jobs run. Unlike the rest it changes, and users write
// to it, so it lies apart from all that a job is given. No partition's folder starts with a dot.
const DemandName = ".demand"

// DemandFile returns the path of what is known of a partition's jobs.
func (d Dir) DemandFile(partition string) string {
	return filepath.Join(string(d), DemandName, within(partition, "demand.json"))
}

// Requests returns the folder where a partition's jobs note their layouts.
func (d Dir) Requests(partition string) requests.Folder {
	return requests.Folder(filepath.Join(string(d), DemandName, within(partition, "requests")))
}

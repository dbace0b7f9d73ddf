// Package demand learns which layouts a partition runs, and says how much of that is served.
//
// Learning asks the scheduler, which may take a minute. So a sweep keeps what it learned
// beside the tunings, where status, metrics and reports read it.
package demand

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"switchpoint/internal/cluster"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/tuning"
)

// Format is the version of a Record's JSON.
const Format = 1

// A Source is where demand was learned.
type Source string

// The sources.
const (
	Accounting Source = "accounting"
	Requests   Source = "requests"
	Ladder     Source = "ladder" // nothing is known, so the ladder's layouts count alike
)

// An Origin says where some demand is from, and from which days before which time.
type Origin struct {
	Source  Source    `json:"source"`
	Days    int       `json:"days,omitempty"`
	Learned time.Time `json:"learned,omitzero"`
}

func (o Origin) String() string {
	period := fmt.Sprintf("in the %d day(s) to %s", o.Days, o.Learned.Format(time.DateOnly))
	switch o.Source {
	case Accounting:
		return "Demand is what the scheduler's accounting has " + period + "."
	case Requests:
		return "Demand is what jobs asked for " + period + "; each hour in which a user asked for a layout counts as an hour on its nodes."
	}
	return "No jobs are known yet, so each of the usual layouts counts as one node-hour."
}

// A Record is what is known of a partition's jobs.
type Record struct {
	Format int `json:"format"`
	Origin
	// Nodes, Cores and Sockets are the partition's shape. Scheduled says that a scheduler told it.
	Nodes     int  `json:"nodes"`
	Cores     int  `json:"cores"`
	Sockets   int  `json:"sockets"`
	Scheduled bool `json:"scheduled"`
	// Layouts come with the most node-hours first. There are none if the source is the Ladder.
	Layouts []tuning.Demand `json:"layouts"`
	// Guessed is the share of node-hours whose ranks were taken from their CPUs.
	Guessed float64 `json:"guessed_share"`
	// Faults say what could not be read.
	Faults []string `json:"faults,omitempty"`
}

// Shape returns the partition's.
func (r Record) Shape() cluster.Shape {
	return cluster.Shape{Nodes: r.Nodes, Cores: r.Cores, Sockets: r.Sockets}
}

// Weighed returns the layouts that coverage is a share of.
func (r Record) Weighed() (all []tuning.Demand) {
	if len(r.Layouts) > 0 || r.Nodes == 0 || r.Cores == 0 {
		return r.Layouts
	}
	ladder, _ := r.Shape().Layouts(nil, nil) // a single core has none
	for _, layout := range ladder {
		all = append(all, tuning.Demand{Layout: layout, NodeHours: 1})
	}
	return all
}

func total(layouts []tuning.Demand) (nodeHours float64) {
	for _, d := range layouts {
		nodeHours += d.NodeHours
	}
	return nodeHours
}

// Load returns the record that was last kept. Where there is none to read, nothing is known.
func Load(dir publish.Dir, partition string) Record {
	const remedy = "the next sweep writes it again"
	var r Record
	err := jsonfile.ReadUpTo(dir.DemandFile(partition), &r, &r.Format, Format, remedy)
	if err == nil && !r.isSound() {
		err = fmt.Errorf("%s is damaged: %s", dir.DemandFile(partition), remedy)
	}
	if err == nil {
		return r
	}
	r = Record{Format: Format, Origin: Origin{Source: Ladder}}
	if !errors.Is(err, fs.ErrNotExist) {
		r.fault("Demand is not known: %v.", err)
	}
	return r
}

func (r Record) isSound() bool {
	for _, d := range r.Layouts {
		if d.Ranks < 1 || d.PPN < 1 || d.NodeHours <= 0 {
			return false
		}
	}
	return r.Format > 0 && min(r.Nodes, r.Cores) >= 0
}

func (r *Record) fault(format string, args ...any) {
	r.Faults = append(r.Faults, fmt.Sprintf(format, args...))
}

func (r Record) write(path string) error {
	text, err := json.Marshal(r)
	if err := cmp.Or(err, publish.MakeReadableFolder(filepath.Dir(path))); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644, renameio.IgnoreUmask(), renameio.WithTempDir(filepath.Dir(path)))
}

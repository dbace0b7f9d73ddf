package profile

import (
	"fmt"
	"slices"
)

// OpenMP is what a run's threads did.
type OpenMP struct {
	// Regions are the outermost parallel ones. Both lists have the costliest first.
	Regions []Region `json:"regions"`
	Targets []Region `json:"target_regions"`
	Teams   []Team   `json:"teams"`
	// Missing says what the runtime did not report, and how to get it.
	Missing  []string  `json:"missing"`
	Findings []Finding `json:"findings"`
}

// A Region is one place in the source, summed over ranks.
type Region struct {
	Name    string  `json:"name"`
	Count   int64   `json:"count"`
	Seconds float64 `json:"seconds"`
	// Imbalance is the share of its threads' time in which they waited at a barrier or for tasks.
	Imbalance  float64 `json:"imbalance"`
	ToDevice   int64   `json:"bytes_to_device,omitempty"`
	FromDevice int64   `json:"bytes_from_device,omitempty"`
}

// A Team is one rank's threads.
type Team struct {
	Rank    int `json:"rank"`
	Threads int `json:"threads"`
	// CPUs is how many they were allowed together.
	CPUs    int      `json:"cpus"`
	Bound   bool     `json:"bound"`
	Domains []Domain `json:"domains"`
}

// A Domain is a NUMA domain: how often a thread was seen there, and the rank's memory there.
type Domain struct {
	Index     int   `json:"index"`
	Sightings int64 `json:"sightings"`
	Bytes     int64 `json:"bytes"`
}

// A Finding is a likely cause of lost time.
type Finding struct {
	Cause string `json:"cause"`
	Cure  string `json:"cure"`
}

// Remote returns the least share of the threads' time that is spent away from the
// pages, and whether the threads are spread over domains while the pages are not.
func (t Team) Remote() (share float64, lopsided bool) {
	var all Domain
	for _, d := range t.Domains {
		all.Sightings, all.Bytes = all.Sightings+d.Sightings, all.Bytes+d.Bytes
	}
	if all.Sightings == 0 || all.Bytes == 0 {
		return 0, false
	}
	for _, d := range t.Domains {
		threads, pages := float64(d.Sightings)/float64(all.Sightings), float64(d.Bytes)/float64(all.Bytes)
		share, lopsided = share+max(threads-pages, 0), lopsided || pages > 0.75 && threads > 0.05
	}
	return share, lopsided
}

// Diagnose names the likely causes, given the run's seconds summed over ranks.
func (o OpenMP) Diagnose(seconds float64) []Finding {
	const notable = 0.25
	findings := []Finding{}
	onRanks := func(holds func(Team) bool, cause, cure string) {
		if count := len(slices.DeleteFunc(slices.Clone(o.Teams), func(t Team) bool { return !holds(t) })); count > 0 {
			findings = append(findings, Finding{fmt.Sprintf("%s, on %d of %d threaded ranks.", cause, count, len(o.Teams)), cure})
		}
	}
	onRanks(func(t Team) bool { return t.Threads > t.CPUs }, "Threads share cores",
		"Give each rank a core for each thread (--map-by slot:PE=N, or srun -c N), or run 'switchpoint app hybrid'.")
	onRanks(func(t Team) bool { return !t.Bound && t.CPUs > 1 }, "Threads are unbound, and may move away from their caches and pages",
		"Set OMP_PLACES=cores and OMP_PROC_BIND=close.")
	onRanks(func(t Team) bool { share, lopsided := t.Remote(); return share > notable && lopsided },
		"Serial first touch: the pages are in one NUMA domain and the threads in several",
		"Initialise the data in parallel loops with the schedule of those that use them, or run a rank in each domain.")
	onRanks(func(t Team) bool { share, lopsided := t.Remote(); return share > notable && !lopsided },
		"Threads run in other NUMA domains than their pages", "Bind each rank before it starts, and check that its domain has memory to spare.")
	for _, r := range o.Regions {
		if r.Imbalance > notable && r.Seconds > seconds/10 {
			findings = append(findings, Finding{
				fmt.Sprintf("The threads of %s wait for %.0f%% of its time.", r.Name, 100*r.Imbalance),
				"Try schedule(dynamic) or (guided) if its iterations differ, or fewer and larger regions.",
			})
		}
	}
	return findings
}

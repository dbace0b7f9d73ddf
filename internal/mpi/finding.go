package mpi

import "switchpoint/collectives"

// A Severity says how bad a finding is.
type Severity string

// The severities.
const (
	// Fault is where the library does something other than the writer meant.
	Fault Severity = "error"
	// Caution is where it does as it is told, and that may do harm.
	Caution Severity = "warning"
	// Remark matters only to those who ask for a safety level that forbids it.
	Remark Severity = "remark"
)

// A Finding is one thing about a rules file.
type Finding struct {
	Line     int      `json:"line"`
	Severity Severity `json:"severity"`
	Problem  string   `json:"problem"`
	// Effect is what the library would do.
	Effect string `json:"effect"`
	// Needs is the safest level that allows the line, if safety is the problem.
	Needs collectives.Safety `json:"needs_safety,omitempty"`
}

// Findings keeps the first of each kind, so that a file of junk cannot fill the
// memory, and no flood of warnings hides an error.
type Findings struct {
	List   []Finding
	counts map[Finding]int
}

// Add keeps a finding, unless there are enough of its kind. It returns the kept one, or nil.
func (f *Findings) Add(finding Finding) *Finding {
	const mostOfAKind = 200
	kind := Finding{Severity: finding.Severity, Needs: finding.Needs}
	if f.counts == nil {
		f.counts = map[Finding]int{}
	}
	if f.counts[kind]++; f.counts[kind] > mostOfAKind {
		return nil
	}
	f.List = append(f.List, finding)
	return &f.List[len(f.List)-1]
}

// Under returns the findings that count for a safety level. With enforce, a
// line that breaks the level's promise is a fault.
func Under(findings []Finding, safety collectives.Safety, enforce bool) []Finding {
	counted := []Finding{}
	for _, finding := range findings {
		if finding.Needs != "" && safety.Allows(finding.Needs) {
			continue
		}
		if finding.Needs != "" && enforce {
			finding.Severity = Fault
		}
		counted = append(counted, finding)
	}
	return counted
}

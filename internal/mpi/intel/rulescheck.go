package intel

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/tuning"
)

var (
	// assignment is as sh, csh, a modulefile or mpirun's -genv has it.
	assignment = regexp.MustCompile(`I_MPI_ADJUST_(\w+)(?:=|\s+)(?:"([^"]*)"|'([^']*)'|([^"'\s]*))`)
	oneRule    = regexp.MustCompile(`^(\d{1,9})(?::(\d{1,10})-(\d{1,10}))?(@[\d,-]+)?$`)
	// listedRule has conditions that are not followed here.
	listedRule = regexp.MustCompile(`^\d{1,9}:[\d,@-]+$`)
)

// settingsIn gives a script's settings with their lines.
func settingsIn(text string) iter.Seq2[int, tuning.Variable] {
	return func(yield func(int, tuning.Variable) bool) {
		for i, line := range strings.Split(text, "\n") {
			line, _, _ = strings.Cut(line, "#")
			for _, match := range assignment.FindAllStringSubmatch(line, -1) {
				if !yield(i+1, tuning.Variable{Name: prefix + "ADJUST_" + match[1], Value: strings.TrimSuffix(match[2]+match[3]+match[4], ";")}) {
					return
				}
			}
		}
	}
}

func (Library) Loading(_, text string) (variables []tuning.Variable) {
	for _, setting := range settingsIn(text) {
		variables = append(variables, setting)
	}
	return variables
}

// CheckRules reads lines of a shell script.
func (l Library) CheckRules(text string) []mpi.Finding {
	var findings mpi.Findings
	seen := false
	for line, setting := range settingsIn(text) {
		seen = true
		if op, err := collectives.ParseOp(strings.ToLower(strings.TrimPrefix(setting.Name, prefix+"ADJUST_"))); err == nil && !op.IsMore() {
			for _, finding := range l.checkRanges(op, strings.Split(setting.Value, ";")) {
				finding.Line = line
				findings.Add(finding)
			}
		}
	}
	if !seen {
		return []mpi.Finding{{Line: 1, Severity: mpi.Fault, Problem: "no line is like I_MPI_ADJUST_ALLREDUCE=1", Effect: "keeps its own choices"}}
	}
	return findings.List
}

func (l Library) checkRanges(op collectives.Op, rules []string) (findings []mpi.Finding) {
	fault := func(effect, format string, args ...any) []mpi.Finding {
		return append(findings, mpi.Finding{Severity: mpi.Fault, Problem: fmt.Sprintf(format, args...), Effect: effect})
	}
	next := 0
	for i, rule := range rules {
		match := oneRule.FindStringSubmatch(rule)
		if match == nil && listedRule.MatchString(rule) {
			return append(findings, mpi.Finding{Severity: mpi.Caution, Problem: fmt.Sprintf("%q has a list or a single size", rule), Effect: "heeds only upper ends, so that it takes smaller sizes too"})
		} else if match == nil {
			return fault("warns and carries on", "%q is not like 2 or 2:0-1024", rule)
		}
		id, _ := strconv.Atoi(match[1]) // the pattern admits only digits
		low, _ := strconv.Atoi(match[2])
		high, _ := strconv.Atoi(match[3])
		switch listed := slices.ContainsFunc(l.description.Algorithms, func(a mpi.Algorithm) bool { return a.Op == op && a.ID == id }); {
		case id == 0:
			findings = fault("runs a basic algorithm, not its shipped tuning", "preset 0 of %s is not the default", op)
		case !listed:
			findings = fault("warns and carries on", "%s has no preset %d", op, id)
		case classics[op][id] == "":
			findings = append(findings, mpi.Finding{Severity: mpi.Remark, Needs: collectives.Fast,
				Problem: fmt.Sprintf("preset %d of %s is not on the strict list", id, op), Effect: "runs it"})
		}
		switch isLast := i == len(rules)-1; {
		case match[4] != "":
			return append(findings, mpi.Finding{Severity: mpi.Caution, Problem: fmt.Sprintf("%q has rank counts", rule), Effect: "heeds only their upper end, and none in the last rule"})
		case match[2] != "" && (low != next || high < low):
			return fault("heeds only the upper ends, in the order written", "%q does not go on from %d", rule, next)
		case match[2] != "" && isLast && high < units.MaxBytes:
			return fault("runs it on all larger sizes too", "the last rule, %q, ends at %d", rule, high)
		}
		next = high + 1
	}
	return findings
}

package slurm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/internal/cluster"
)

// The lines are shaped as sacct 22.05 prints them, with longer times.
func TestUsage(t *testing.T) {
	since := time.Date(2026, 12, 1, 0, 0, 0, 0, time.Local)
	for name, test := range map[string]struct {
		lines string
		want  []cluster.Usage
	}{
		"steps tell their tasks": {`1|7|2||4|4|14400|Unknown|wrap
			1.batch||1|1|2|2|14400|Unknown|batch
			1.extern||2|2|4|4|14400|Unknown|extern
			1.0||2|4|4|4|3600|Unknown|solver
			1.1||2|3|4|4|3600|Unknown|solver
			1.2||1|1|2|2|3600|Unknown|cp
			2_1|7|2||4|4|3600|Unknown|array
			2_1.0||2|4|4|4|3600|Unknown|solver`,
			[]cluster.Usage{{User: 7, Nodes: 2, Ranks: 4, NodeHours: 4}, {User: 7, Nodes: 2, Ranks: 3, NodeHours: 2}}},
		"an mpirun's daemons are not its ranks": {"1|7|3||6|12|7200|Unknown|a\n1.0||2|2|8|8|3600|Unknown|orted",
			[]cluster.Usage{{User: 7, Nodes: 3, CPUs: 6, Parallel: true, NodeHours: 3}}},
		"steps side by side": {"1|7|1||4|4|3600|Unknown|a\n1.0||1|2|2|2|3600|Unknown|b\n1.1||1|2|2|2|3600|Unknown|b",
			[]cluster.Usage{{User: 7, Nodes: 1, Ranks: 2, NodeHours: 1}}},
		"a completion log has all that ever ran": {"1|7|2|||8|3600|2026-11-01T00:00:00|a\n2|7|2|||8|36000|2026-12-01T02:00:00|a",
			[]cluster.Usage{{User: 7, Nodes: 2, CPUs: 8, NodeHours: 4}}},
		"no demand": {`1|7|2||4|4|3600|Unknown|switchpoint-20261201
			1.0||2|4|4|4|3600|Unknown|orted
			2|7|2||4|4|3600|Unknown|mine
			2.0||2|4|4|4|3600|Unknown|switchpoint-bench
			3|7|1||1|4|3600|Unknown|serial
			4|7|4||16|16|0|Unknown|pending
			5|7|2||8|8|3600|Unknown|farm
			5.0||1|1|1|1|3600|Unknown|task
			6+0|7|2||4|4|3600|Unknown|heterogeneous
			7.0||2|4|4|4|3600|Unknown|orphan
			the rest of a name`, nil},
	} {
		if got := usageOf(strings.ReplaceAll(test.lines, "\t", ""), "|", since); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

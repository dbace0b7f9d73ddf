package openmpi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// sound has its rows for allreduce on 4 ranks at lines 7 and 8.
const sound = "1 # collectives\n2\n3\n1 1\n0 0 0 0\n4 2\n0 3 0 0\n65536 6 0 0\n5 1\n0 0 0 0\n"

func check(library Library, text string) string {
	var lines []string
	for _, f := range mpi.Under(library.CheckRules(text), collectives.Strict, false) {
		lines = append(lines, fmt.Sprintf("%d %s: %s: %s", f.Line, f.Severity, f.Problem, f.Effect))
	}
	return strings.Join(lines, "\n")
}

func TestSoundFilesPass(t *testing.T) {
	for _, text := range []string{sound, "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n\r\n"), strings.Join(strings.Fields(sound[:2]+sound[15:]), "\n"),
		strings.Join(strings.Fields(sound[:2]+sound[15:]), " "), "0\n"} {
		if got := check(Reference(), text); got != "" {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func TestOurOwnFilesPassAtTheirLevel(t *testing.T) {
	for _, op := range collectives.All() {
		for ranks := 2; ranks <= 5; ranks++ {
			for _, offer := range Reference().Offers(op, tuning.Packed(ranks, ranks)) {
				rules := collectives.Rules{{Op: op, ToBytes: 99, Candidate: offer.Candidate}}
				findings := Reference().CheckRules(classicRules([]tuning.Block{{Ranks: ranks, Rules: rules}}, Reference().description.AlgorithmID))
				for _, safety := range collectives.Levels() {
					faulty := slices.ContainsFunc(mpi.Under(findings, safety, true), func(f mpi.Finding) bool { return f.Severity == mpi.Fault })
					if faulty == safety.Allows(offer.Safety) {
						t.Errorf("%s %s at %s: %v", op, offer.Candidate, safety, findings)
					}
				}
			}
		}
	}
}

func TestEachMistakeIsFoundOnItsLine(t *testing.T) {
	for _, test := range [][3]string{
		{"1 # c", "2 # c", "10 error: the file ends where the id of collective 2"},
		{"2\n3\n", "2\n2\n", "9 error: numbers are left over"},
		{"4 2\n", "4 3\n", "9 error: row 3 of the 3 that line 6 announces runs over"},
		{"0 3 0 0", "0 3 0 0 8", "7 error: the row has a fifth column"},
		{"0 3 0 0", "8 3 0 0", "7 error: a block's first row must start at 0"},
		{"65536", "0", "8 error: the row for 0 bytes comes after"},
		{"5 1\n", "3 1\n", "9 error: communicator size 3 comes after 4"},
		{"65536", "0100", "8 error: 0100 has a leading zero, which makes it octal; remove the zero: reads it as 64"},
		{"65536", "64k", "8 error: \"64k\" is not a plain number; write it out in digits: reads it as 64"},
		{"65536", "1e6", "reads it as 1 and 6"},
		{"65536", "-1", "8 error: row 2 of the 2 that line 6 announces is negative"},
		{"\n2\n", "\n40\n", "2 error: unknown collective id 40"},
		{"\n2\n", "\n10\n", "2 error: gatherv has no algorithms"},
		{"65536 6", "65536 9", "8 error: unknown allreduce algorithm id 9"},
		{"3\n1 1\n0 0 0 0\n", "2\n", "4 error: the first block of allreduce, for 4 ranks, is unfenced"},
		{"5 1\n0 0", "5 1\n0 3", "9 warning: the last block of allreduce is unfenced"},
		{"65536 6", "65536 4", "8 warning: allreduce algorithm 4 (ring) is unsafe: gives wrong results for non-commutative"},
		{"\n2\n", "\n0\n", "8 error: allgather algorithm 6 (two_proc) reaches communicators of over 2"},
		{"1 # c", "1 of them # c", "1 warning: \"of\" is not a number"},
		{"1 # c", "\ufeffrule-file-version-2\n1 # c", "1 error: the version line must be the file's very first bytes"},
		{sound, "{\"rule_file_version\": 3}", "1 error: there is no object"},
		{sound, "", "1 error: the file ends where the number of collectives"},
		{sound, "2" + sound[1:] + sound[16:], "11 error: allreduce already has rules from line 2"},
	} {
		if got := check(Reference(), strings.Replace(sound, test[0], test[1], 1)); !strings.Contains(got, test[2]) {
			t.Errorf("with %q:\n%s\nwant %s", test[1], got, test[2])
		}
	}
}

func TestVersionTwoNeedsALibraryThatReadsIt(t *testing.T) {
	text := "rule-file-version-2\n" + strings.Replace(sound, "0 3 0 0", "0 3 0 0 8", 1)
	for version, reads := range map[string]bool{"4.1.4": false, "4.1.8": true, "5.0.6": false, "5.0.11": true} {
		library := Reference()
		library.description.Version = version
		if got := check(library, text); (got == "") != reads {
			t.Errorf("%s: %q", version, got)
		}
	}
}

package jobenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/internal/sys/environ"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

func variables(t *rapid.T, label string) (all []tuning.Variable) {
	for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"A", "B", "C"}), rapid.ID).Draw(t, label) {
		all = append(all, tuning.Variable{Name: name, Value: rapid.StringMatching(`[a&=% ]{0,3}`).Draw(t, name)})
	}
	return all
}

func TestCleanUndoesTuned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before []string
		for _, v := range variables(t, "user's") {
			before = append(before, v.String())
		}
		after := Clean(Tuned(before, "id", variables(t, "ours")))
		if !slices.Equal(slices.Sorted(slices.Values(after)), slices.Sorted(slices.Values(before))) {
			t.Fatalf("got %q, want %q", after, before)
		}
	})
}

func TestWhatTheUserChangedLaterStays(t *testing.T) {
	env := environ.Set(Tuned(nil, "id", []tuning.Variable{{Name: "A", Value: "ours"}}), "A", "mine")
	if got := Clean(env); !slices.Equal(got, []string{"A=mine"}) {
		t.Error(got)
	}
}

func TestOnlyAValueThatDiffersIsAnOverride(t *testing.T) {
	limit := func(value string) []tuning.Variable { return []tuning.Variable{{Name: "tcp_limit", Value: value}} }
	for name, test := range map[string]struct {
		user    []tuning.Variable
		applied bool
	}{
		"unset":             {nil, true},
		"as at the sweep":   {limit("8"), true},
		"as in the tuning":  {limit("64"), true},
		"the user's own":    {limit("16"), false},
		"a coupled setting": {[]tuning.Variable{{Name: "tcp_send_size", Value: "1"}}, false},
		"an unrelated one":  {[]tuning.Variable{{Name: "verbose", Value: "1"}}, true},
	} {
		if got := Overriding([]string{"tcp_*"}, test.user, slices.Concat(limit("8"), limit("64"))); (len(got) == 0) != test.applied {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestPathsStayTextInShells(t *testing.T) {
	folder := t.TempDir() + "/it's \"a\" $(echo b) `echo c` \\ ;\n*"
	testbed.Run(t, nil, "sh", "-ec", `mkdir "$0"; cd "$0"; echo 0 >r; sha256sum r >`+SumsName, folder)
	script := filepath.Join(t.TempDir(), scriptName)
	content := Place(Script("id", []tuning.Variable{{Name: "RULES", Value: tuning.Folder + "/r"}}), folder)
	if err := os.WriteFile(script, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, shell := range []string{"sh", "bash"} {
		env := strings.Split(testbed.Run(t, []string{"PATH=" + os.Getenv("PATH")}, shell, "-ec", `. "$0"; env -0`, script), "\x00")
		if got, _ := environ.Lookup(env, "RULES"); got != folder+"/r" {
			t.Errorf("%s read %q", shell, got)
		}
		if _, left := environ.Lookup(Clean(env), "RULES"); left {
			t.Errorf("%s: the variable cannot be taken out again", shell)
		}
	}
}

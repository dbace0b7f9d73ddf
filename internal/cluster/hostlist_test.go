package cluster

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/internal/testbed"
)

func TestExpand(t *testing.T) {
	names, err := Expand("n[08-10,3],login, r[1-2]c[0,7]x")
	if want := strings.Fields("n08 n09 n10 n3 login r1c0x r1c7x r2c0x r2c7x"); err != nil || !slices.Equal(names, want) {
		t.Errorf("got %v, %v", names, err)
	}
	for _, bad := range []string{"n[3-1]", "n[1", "n[a]", "n[]", "n[0-999999999]", "a[0-999]b[0-999]", "$(x)"} {
		if names, err := Expand(bad); err == nil {
			t.Errorf("%s gives %d names", bad, len(names))
		}
	}
	if got := Compress(strings.Fields("n8 n9 n10 n12 login m01")); got != "n[8-10,12],login,m01" {
		t.Error(got)
	}
}

func TestCompressedListsExpandAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.StringMatching(`(n|r1c)[0-2]?[09]?`)).Draw(t, "names")
		if again, err := Expand(Compress(names)); err != nil || !slices.Equal(again, names) {
			t.Fatalf("%s gives %v, %v", Compress(names), again, err)
		}
	})
}

func TestMain(m *testing.M) { testbed.Seeded(m) }

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/tuning"
)

func read(t *testing.T, text string) ([]Host, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return ReadHostfile(path)
}

func TestHostfilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"a slots=2\nb slots=2\n",
		"\ufeff# nodes\r\n\r\n  a\tslots = 2 max_slots=8 # first\r\nb:2",
		"a\na\nb\nb\n",
		"a max_slots=2\nb cpu=2\n",
		"head slots=0\na count-max=2 // first\n/* c slots=2\nd slots=2 */\nb count=2 max-slots=4\n",
		"\xff\xfea\x00:\x002\x00\n\x00b\x00:\x002\x00",
	} {
		if got, err := read(t, text); err != nil || !slices.Equal(got, []Host{{Name: "a", Slots: 2}, {Name: "b", Slots: 2}}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestAHostKeepsItsKeys(t *testing.T) {
	got, err := read(t, "a:2 user=hpc ifhn=a-ib binding=user:0,1\nme@b slots=2 port = 2222\nfe80::1 user_name=hpc\na")
	want := []Host{
		{"a", 3, Access{User: "hpc", Interface: "a-ib", Binding: "user:0,1"}}, {"me@b", 2, Access{Port: "2222"}}, {"fe80::1", 0, Access{User: "hpc"}},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadHostfiles(t *testing.T) {
	for text, want := range map[string]string{
		"# none\n":           "names no host",
		"/*\n*/\nb slots=-1": `hosts:3: bad "slots=-1"`,
		"a user=-oProxy":     "a value has only",
		"rank 0=a slot=1":    "a rankfile",
		"+n0":                "by their names",
		"a b":                `hosts:1: cannot read "b"`,
		"node[1-4]":          "not a host name",
		"-oProxy":            "not a host name",
		"a;reboot":           "not a host name",
		"a slots=9999999":    "from 0 to 1048576",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestLayouts(t *testing.T) {
	for _, test := range []struct {
		shape       Shape
		ranks, ppns []int
		want        string
	}{
		{Shape{1, 2, 0}, nil, nil, "2x2"},
		{Shape{1, 8, 0}, nil, nil, "8x8 7x7 4x4 2x2"},
		{Shape{4, 4, 0}, nil, nil, "16x4 12x4 8x4 4x4 3x3 2x2 4x1 3x1 2x1"},
		{Shape{6, 2, 1}, nil, nil, "12x2 8x2 6x2 4x2 2x2 6x1 4x1 3x1 2x1"},
		{Shape{3, 8, 2}, nil, nil, "24x8 16x8 8x8 7x7 4x4 2x2 6x2 4x2 3x1 2x1"},
		{Shape{2, 2, 4}, nil, nil, "4x2 2x2 2x1"},
		{Shape{29, 1, 1}, nil, nil, "29x1 24x1 16x1 12x1 8x1 6x1 4x1 3x1 2x1"},
		{Shape{5, 8, 2}, nil, []int{4}, "20x4 16x4 12x4 8x4 4x4 3x3 2x2"},
		{Shape{4, 2, 0}, nil, []int{1}, "4x1 3x1 2x1"},
		{Shape{2, 2, 0}, []int{2, 3, 8}, nil, "2x2 3x2 8x4"},
		{Shape{4, 2, 0}, []int{4, 8}, []int{1, 2}, "4x1 4x2 8x2"},
		{Shape{1, 1, 0}, nil, nil, ""},
		{Shape{2, 2, 0}, []int{3}, []int{1}, ""},
	} {
		layouts, err := test.shape.Layouts(test.ranks, test.ppns)
		var got []string
		for _, l := range layouts {
			got = append(got, fmt.Sprintf("%dx%d", l.Ranks, l.PPN))
		}
		if strings.Join(got, " ") != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%+v: got %v, %v", test, got, err)
		}
	}
}

func TestTheLastHostTakesWhatIsLeft(t *testing.T) {
	got := Assign([]Host{{Name: "a", Slots: 4}, {Name: "b", Slots: 4}, {Name: "c", Slots: 4}}, tuning.Layout{Ranks: 7, PPN: 4})
	if !slices.Equal(got, []Host{{Name: "a", Slots: 4}, {Name: "b", Slots: 3}}) {
		t.Error(got)
	}
}

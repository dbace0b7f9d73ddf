package formats

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

func readTraffic(t *testing.T, text string) ([]profile.Flow, error) {
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return ReadTraffic(path)
}

func TestTrafficAsPeopleSaveIt(t *testing.T) {
	want := []profile.Flow{{Src: 0, Dst: 1, Bytes: 1500, Messages: 1}, {Src: 2, Dst: 0, Bytes: 8, Messages: 3}}
	for _, text := range []string{
		"0,1,1500\n2,0,8,3",
		"\ufeffsrc,dst,bytes,messages\r\n0,1,1500,\r\n\r\n2,0,8,3\r\n,,,\r\n",
		"Traffic of run 7\nsep=;\n\"Dst\";\"Src\";Note;Messages;Bytes;\n1;0;a, b;1;1.5E+03;\n0;2;;3;8,0;\nThe end\n",
		"# 0,1,2\n0\t1\t1500\r2\t0\t8.0\t3\r",
		" 0  1 1500\n 2 0 8 3\n",
		"src,dst,bytes\n0, 1, 1500\nsrc,dst,bytes,messages\n2,0,8,3\n",
	} {
		if got, err := readTraffic(t, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestDoubtfulTrafficIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"0,1,5\n1,0,-5\n":               ":2: bytes is negative",
		"0,1,5,-1\n":                    ":1: messages is negative",
		"-1,1,5\n":                      ":1: src is",
		"0,1,5\na,b,7\n":                ":2: src is",
		"0,1,5\n0,1\n":                  ":2: the row has 2 columns",
		"src,dst,bytes\n0,1,1,024\n":    ":2: the row has 4 columns",
		"src,dst,bytes,messages\n0,1,1": ":2: the row has 3 columns",
		"0;1;1.024\n":                   ":1: bytes is",
		"0;1;1.000\n":                   ":1: bytes is",
		"0,1,5\n#REF!,1,5\n":            ":2: src is",
		"0,1,NaN\n":                     ":1: bytes is",
		"src,dst,size\n0,1,5\n":         ":1: the header lacks bytes",
		"src,dst,bytes\n":               ":1: no traffic",
	} {
		if _, err := readTraffic(t, text); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzTraffic(f *testing.F) {
	f.Add("dst;src;bytes;messages\n0;1;5;2\n")
	f.Add("0,1,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		flows, err := readTraffic(t, text)
		if err == nil && slices.ContainsFunc(flows, func(f profile.Flow) bool { return min(f.Src, f.Dst) < 0 || min(f.Bytes, f.Messages) < 0 }) {
			t.Errorf("got %v", flows)
		}
	})
}

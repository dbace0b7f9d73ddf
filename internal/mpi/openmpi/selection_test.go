package openmpi

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCMIsRuledOutOnlyWithoutANetworkForIt(t *testing.T) {
	const components = "mca:mtl:psm2:version:\"mca:2.1.0\"\nmca:mtl:ofi:version:\"mca:2.1.0\"\nmca:mtl:base:param:mtl:value:"
	bare, omniPath := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(omniPath, "hfi1_0"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		list, devices string
		want          bool
	}{{"^ofi", bare, true}, {"", bare, false}, {"^ofi", omniPath, false}, {"^ofi,psm2", omniPath, true}} {
		if got := describeCM(components+test.list+"\n", test.devices); (got != nil) != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

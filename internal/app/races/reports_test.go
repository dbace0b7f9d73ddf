package races

import (
	"strings"
	"testing"
)

func FuzzReports(f *testing.F) {
	f.Add("WARNING: ThreadSanitizer: data race\n  Write of size 8\nframe|3|0x1|a.out|a.c|main\n\n  Previous read of size 8\n    [failed to restore the stack]\n\n")
	f.Fuzz(func(t *testing.T, log string) {
		r := reader{"a.out": {symbols: []string{"tsan.module_ctor"}}}
		log = strings.ReplaceAll(log, "/", "")
		if once := r.add(nil, log, 0); len(r.add(once, log, 1)) != len(once) {
			t.Error("the same log on another rank has other races")
		}
	})
}

package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"switchpoint/internal/testbed"
)

// missing returns the path to a part of some JSON that a later one lacks. It may have more fields.
func missing(path string, old, now any) string {
	switch old := old.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range old {
			if _, kept := fields[name]; !kept {
				return path + "." + name
			} else if lacks := missing(path+"."+name, value, fields[name]); lacks != "" {
				return lacks
			}
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(old) {
			return path
		}
		for i := range old {
			if lacks := missing(fmt.Sprintf("%s[%d]", path, i), old[i], items[i]); lacks != "" {
				return lacks
			}
		}
	case float64:
		// Processors round differently.
		if number, is := now.(float64); !is || math.Abs(number-old) > 1e-6*math.Abs(old) {
			return path
		}
	default:
		if old != now {
			return path
		}
	}
	return ""
}

// Each folder is a release's or a later format's. Each file of its golden.txtar is named for the arguments that printed it.
func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	releases, _ := filepath.Glob("testdata/frozen/*")
	if len(releases) == 0 {
		t.Fatal("there is no release")
	}
	for _, release := range releases {
		home := t.TempDir()
		golden, err := txtar.ParseFile(filepath.Join(release, "golden.txtar"))
		if err := errors.Join(err, os.CopyFS(home, os.DirFS(release))); err != nil {
			t.Fatal(err)
		}
		u := &user{T: t, env: append(testbed.Env(t), "SWITCHPOINT_HOME=home", "GORACE=atexit_sleep_ms=0"), prefix: []string{"env", "--chdir=" + home, program}}
		for _, file := range golden.Files {
			var old, now any
			printed := strings.ReplaceAll(u.expect(0, u.command(strings.Fields(file.Name)...)), home+"/", "")
			if err := errors.Join(json.Unmarshal(file.Data, &old), json.Unmarshal([]byte(printed), &now)); err != nil {
				t.Fatal(file.Name, err)
			} else if lacks := missing("", old, now); lacks != "" {
				t.Errorf("%s: %q differs in %s", release, file.Name, lacks)
			}
		}
	}
}

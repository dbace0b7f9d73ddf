package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.toml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	config, _, err := Load(path, os.Getenv)
	return config, err
}

func TestTheExampleShowsTheDefaultsAndOnlyRealKeys(t *testing.T) {
	example, err := os.ReadFile("../../../configs/config.toml")
	if err != nil {
		t.Fatal(err)
	}
	config, err := load(t, string(example))
	if diff := cmp.Diff(Default(), config); err != nil || diff != "" {
		t.Error(err, diff)
	}
	uncommented := regexp.MustCompile(`(?m)^#(\w+ =|\[)`).ReplaceAllString(string(example), "$1")
	if config, err = load(t, uncommented); err != nil || len(config.Ranks) != 2 || !filepath.IsAbs(string(config.Hostfile)) || len(config.For("batch").Libraries) != 1 {
		t.Errorf("%+v, %v", config, err)
	}
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	want := Default()
	want.Ranks, want.MaxLoss, want.MaxEager, want.Budget = Counts{2, 4}, 0.1, 65536, Duration(90*time.Second)
	for _, text := range []string{
		"ranks = [2, 4]\nmax_loss = 0.1\nmax_eager = 65536\nbudget = '90s'",
		"\ufeffranks = '2, 4'\r\nmax_loss = '10%'\r\nmax_eager = '64 KiB'\r\nbudget = '1m30s'\r\n",
	} {
		got, err := load(t, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n\nbudgte = '1m'":               `c.toml:3: unknown key "budgte"`,
		"safety = 'fast'\n[sweep]\na = 1": `c.toml:2: unknown key "sweep"`,
		"\nsweep.budget = '1m'":           `c.toml:2: unknown key "sweep.budget"`,
		"\n[[sweeps]]\nbudget = '1m'":     `c.toml:2: unknown key "sweeps"`,
		"\nmax_loss = 20":                 "c.toml:2: bad fraction",
		"\nbudget = 60":                   `c.toml:2: bad duration "60"`,
		"\nsizes = '8:2GiB'":              "c.toml:2: size",
		"\nranks = [2, -4]":               `c.toml:2: bad count "-4"`,
		"\nsafety = fast":                 "c.toml:2:",
		"\nallow_lower_eager = 'yes'":     "line 2",
		"[partitions.a]\n\nacount = 'x'":  `c.toml:3: unknown key "partitions.a.acount"`,
		"[partitions.a]\nlisten = 'x'":    `c.toml:2: unknown key "partitions.a.listen"`,
		"[[partitions.a.libraries]]\nmodule = 'x'\nname = 'a'\n[[partitions.a.libraries]]\nname = 'b'": `c.toml:2: unknown key "partitions.a.libraries.module"`,
		"[[partitions.a.libraries]]\n[[partitions.a.libraries]]":                                       "a name of its own",
		"[partitions.a]\nschedule = '2am'":                                                             `c.toml:2: bad schedule "2am"`,
		"\nschedule = 'TZ=UTC'":                                                                        `c.toml:2: bad schedule`,
		"[[partitions]]\nname = 'a'":                                                                   "[partitions.batch]",
		"\ndeny = ['broadcast:chain']":                                                                 `c.toml:2: unknown collective "broadcast"`,
		"\nlauncher = 'ssh'":                                                                           `c.toml:2: bad value "ssh"`,
		"\nmax_node_hours = -1":                                                                        "c.toml:2: bad amount",
		strings.Repeat("#", maxFileBytes+1):                                                            "larger than the limit of 1 MiB",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheUsersFileIsFound(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, fstest.MapFS{".config/switchpoint/config.toml": {Data: []byte("partition = 'mine'")}}); err != nil {
		t.Fatal(err)
	}
	config, _, err := Load("", func(name string) string { return map[string]string{"HOME": home}[name] })
	if err != nil || config.Partition != "mine" {
		t.Errorf("%+v, %v", config, err)
	}
}

func TestPartitionsInheritAndStayApart(t *testing.T) {
	config, err := load(t, `
		account = "common"
		sbatch_args = ["-a", "-b"]
		submit_args = ["-a"]
		libraries = [{name = "common", modules = ["m"], launcher = "srun"}]
		[partitions.plain]
		[partitions."own one"]
		sbatch_args = ["-c"]
		submit_args = ["-c"]
		libraries = [{name = "own"}]`)
	if err != nil {
		t.Fatal(err)
	}
	want := config.Settings
	if diff := cmp.Diff(want, config.For("plain").Settings); diff != "" || want.SbatchArgs[0] != "-a" || want.SubmitArgs[0] != "-a" {
		t.Error(diff, want.SbatchArgs)
	}
	if settings, _, err := want.WithLibrary("common"); err != nil || settings.Launcher != Srun {
		t.Error(settings.Launcher, err)
	}
	want.SbatchArgs, want.SubmitArgs, want.Libraries = []string{"-c"}, []string{"-c"}, []Library{{Name: "own"}}
	if diff := cmp.Diff(want, config.For("own one").Settings); diff != "" {
		t.Error(diff)
	}
}

func TestKnobs(t *testing.T) {
	config, err := load(t, "[[knob]]\nname = 'a'\nvalues = [4, 'send,inplace', true, 4]\n[[partitions.b.knob]]\nname = 'b'\nvalues = []\nsafety = 'strict'\n[partitions.c]")
	if got := fmt.Sprint(config.Knobs, config.For("b").Knobs, config.For("c").Knobs[0].Level()); err != nil || got != "[{a [4 send,inplace true] }] [{b [] strict}]fast" {
		t.Errorf("%s, %v", got, err)
	}
	for text, want := range map[string]string{
		"name = 'a'":                         "has no values",
		"values = [1]":                       `knob 1 has the name ""`,
		"name = 'a b'\nvalues = [1]":         "give the parameter's own",
		"name = 'a'\nvalues = 1":             ":3: a knob's values must be a list",
		"name = 'a'\nvalues = ['$(reboot)']": "bad knob value",
		"name = 'a'\nvalues = [1]\nsafe = 1": ":4: unknown key",
		"name = 'a'\nvalues = [1]\n[[knob]]\nname = 'a'\nvalues = [2]": "listed twice",
		"name = 'a'\nvalues = [" + strings.Repeat("1,", 17) + "]":      "the limit is 16",
	} {
		if _, err := load(t, "[[knob]]\n"+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

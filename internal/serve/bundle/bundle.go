// Package bundle packs one tuning into a folder that works without Switchpoint.
package bundle

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
)

// format is the version of bundle.json.
const format = 1

//go:embed run.tmpl
var runText string

// A Manifest says what a bundle holds.
type Manifest struct {
	Format          int                `json:"format"`
	Tuning          string             `json:"tuning"`
	Partition       string             `json:"partition"`
	Library         string             `json:"library"`
	Family          string             `json:"family"`
	Version         string             `json:"version"`
	LauncherVersion string             `json:"launcher_version"`
	Safety          collectives.Safety `json:"safety"`
	MinRanks        int                `json:"min_ranks"`
	MaxRanks        int                `json:"max_ranks"`
	PPN             int                `json:"ppn"`
	Inherited       []tuning.Variable  `json:"inherited"`
	Groups          []tuning.Group     `json:"groups"`
	// Needed are the sweep's own eager limits, without which the rules are not applied.
	Needed []tuning.Variable `json:"needed,omitempty"`
	// Harmless are settings that match a premise and leave the whole tuning standing.
	Harmless []tuning.Variable `json:"harmless,omitempty"`
	// Files are within the bundle.
	Files []jobenv.File `json:"files,omitempty"`
	// VersionTool prints the LauncherVersion.
	VersionTool string `json:"-"`
}

// Write makes a new folder from the tuning that fits a request.
func Write(r serve.Request, folder string) (Manifest, error) {
	if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, usage.Mark(fmt.Errorf("%s exists: give a new folder's name", folder))
	}
	r, _ = r.Resolved()
	index, err := r.Index()
	if err != nil {
		return Manifest{}, err
	}
	s, err := r.Select(index)
	if err != nil {
		return Manifest{}, err
	}
	evidence, err := publish.Tuning(r.Published, index.Partition, index.Library.ID, s.Tuning)
	if err != nil {
		return Manifest{}, err
	}
	library := index.Library
	m := Manifest{
		format, s.Tuning, index.Partition, library.ID, library.Family, library.Version, cmp.Or(library.LauncherVersion, library.Version),
		r.Safety, s.MinRanks, s.MaxRanks, s.PPN, s.Inherited, s.Groups, s.Needed, s.Harmless(), s.Files, libraries.VersionTool(library.Identity),
	}
	for i := range m.Groups {
		m.Groups[i].Omissions = nil // their files stay behind
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return m, err
	}
	if err := fill(folder, m, evidence); err != nil {
		return m, errors.Join(err, os.RemoveAll(folder))
	}
	return m, nil
}

// fill copies the files that the manifest's variables name, and points them there.
func fill(folder string, m Manifest, evidence tuning.Tuning) error {
	for i, file := range m.Files {
		m.Files[i].Path = filepath.Base(file.Path)
		content, err := os.ReadFile(file.Path)
		if err := errors.Join(err, os.WriteFile(filepath.Join(folder, m.Files[i].Path), content, 0o644)); err != nil {
			return err
		}
		for _, group := range m.Groups {
			for j, variable := range group.Variables {
				if rest, namesIt := strings.CutPrefix(variable.Value, file.Path); namesIt {
					group.Variables[j].Value = tuning.Folder + "/" + m.Files[i].Path + rest
				}
			}
		}
	}
	var script strings.Builder
	return errors.Join(
		runTemplate().Execute(&script, m), os.WriteFile(filepath.Join(folder, "run"), []byte(script.String()), 0o755),
		jsonfile.Write(filepath.Join(folder, "bundle.json"), m), jsonfile.Write(filepath.Join(folder, "tuning.json"), evidence),
	)
}

func runTemplate() *template.Template {
	return template.Must(template.New("run").Funcs(template.FuncMap{
		"quote":   shellescape.Quote,
		"gpus":    cluster.GPUPattern,
		"isRules": func(group tuning.Group) bool { return group.Name == tuning.RulesGroup },
		"pattern": func(premises []string) string {
			return "^(" + strings.ReplaceAll(strings.Join(premises, "|"), "*", "[^=]*") + ")="
		},
		"value": func(text string) string {
			if name, inFolder := strings.CutPrefix(text, tuning.Folder); inFolder {
				return `"$here"` + shellescape.Quote(name)
			}
			return shellescape.Quote(text)
		},
	}).Parse(runText))
}

package publish

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

func sumLine(sum, name string) string { return sum + "  " + name + "\n" }

// sumsOf returns the list of checksums for each folder that a library reads,
// given a tuning's files and the path that jobs will find them under.
func sumsOf(files []tuning.File, root string) (lists []tuning.File) {
	lines := map[string][]string{}
	for _, file := range files {
		if folder := filepath.Dir(file.Name); folder != "." {
			content := jobenv.Place(file, filepath.Join(root, folder))
			lines[folder] = append(lines[folder], sumLine(jobenv.Sum([]byte(content)), filepath.Base(file.Name)))
		}
	}
	for folder, lines := range lines {
		slices.Sort(lines) // the history gives files back in another order
		lists = append(lists, tuning.File{Name: filepath.Join(folder, jobenv.SumsName), Content: strings.Join(lines, "")})
	}
	return lists
}

// mostParsedBytes is what a library's own checker gets through in a few milliseconds.
const mostParsedBytes = 32 << 10

// checkUnsummed checks a file that release 1.0.0 published without checksums, until
// the next sweep adds them. Such a file is whole lines of text.
func checkUnsummed(description mpi.Description, name string, content []byte) error {
	isClosed := filepath.Ext(name) != ".json" || bytes.HasSuffix(bytes.TrimSpace(content), []byte("}"))
	if !isClosed || !bytes.HasSuffix(content, []byte("\n")) || bytes.IndexByte(content, 0) >= 0 {
		return errors.New("it is cut short, or has a hole")
	}
	if len(content) > mostParsedBytes || !slices.Contains([]string{"rules.conf", "algorithms.json", "device.json"}, name) {
		return nil
	}
	library, err := libraries.Open(description)
	if err != nil {
		return err
	}
	for _, finding := range library.CheckRules(string(content)) {
		if finding.Severity == mpi.Fault {
			return errors.New(finding.Problem)
		}
	}
	return nil
}

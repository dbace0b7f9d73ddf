package races

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// frameFormat makes ThreadSanitizer write frames that are easy to read back.
const frameFormat = "frame|%l|%o|%m|%s|%f"

// A Race is two accesses that OpenMP does not order, at least one of them a write.
type Race struct {
	Accesses [2]Access `json:"accesses"`
	// Ranks is empty where the command is no launcher's.
	Ranks []int `json:"ranks"`
}

// An Access is the innermost of the program's own frames. Without debugging
// information, the file is an object and an offset, and the line is 0.
type Access struct {
	Kind     string `json:"kind"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
	// foreign says that a library made it, whose own ordering is not seen.
	foreign bool
}

func (a Access) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s at %s:%d", a.Kind, a.File, a.Line), ":0")
}

func (a Access) compare(b Access) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) }

var accessLine = regexp.MustCompile(`(?i)^\s*(?:previous )?((?:atomic )?(?:read|write)) of size`)

// A reader keeps the objects that frames have named.
type reader map[string]object

// add reads a log's reports into a list of distinct races. A rank below 0 is not known.
func (r reader) add(races []Race, log string, rank int) []Race {
	for _, report := range strings.Split(log, "WARNING: ThreadSanitizer: ")[1:] {
		var accesses []Access
		own := true
		for paragraph := range strings.SplitSeq(report, "\n\n") {
			if access, found := r.readAccess(paragraph); found {
				accesses, own = append(accesses, access), own && !access.foreign
			}
		}
		if len(accesses) == 0 || !own {
			continue
		}
		// The earlier access may be too long ago to be known.
		accesses = append(accesses, Access{Kind: "access", File: "an unknown place"})[:2]
		slices.SortStableFunc(accesses, Access.compare)
		i, known := slices.BinarySearchFunc(races, accesses, func(r Race, accesses []Access) int {
			return slices.CompareFunc(r.Accesses[:], accesses, Access.compare)
		})
		if !known {
			races = slices.Insert(races, i, Race{[2]Access(accesses), []int{}})
		}
		if at, listed := slices.BinarySearch(races[i].Ranks, rank); !listed && rank >= 0 {
			races[i].Ranks = slices.Insert(races[i].Ranks, at, rank)
		}
	}
	return races
}

func (r reader) readAccess(paragraph string) (access Access, found bool) {
	for line := range strings.Lines(paragraph) {
		if match := accessLine.FindStringSubmatch(line); match != nil {
			access, found = Access{Kind: strings.ToLower(match[1]), File: "an unknown place"}, true
		}
		fields := strings.SplitN(strings.TrimSpace(line), "|", 6)
		if !found || len(fields) < 6 || fields[0] != "frame" {
			continue
		}
		offset, path, file, function := fields[2], fields[3], fields[4], fields[5]
		if _, known := r[path]; !known {
			r[path] = readObject(path)
		}
		if r[path].intercepts(function) || strings.Contains(file, "compiler-rt") {
			continue
		}
		access.File, access.Function, access.foreign = file, function, !r[path].isInstrumented()
		if access.Line, _ = strconv.Atoi(fields[1]); access.Line == 0 {
			access.File = filepath.Base(path) + "+" + offset
		}
		break
	}
	return access, found
}

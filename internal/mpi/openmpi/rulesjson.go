package openmpi

import (
	"encoding/json"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// A jsonFile is the rules of Open MPI 6. The first entry that fits a call decides it, and the rest keep the default.
type jsonFile struct {
	Version     int                           `json:"rule_file_version"`
	Module      string                        `json:"module"`
	Collectives map[collectives.Op][]jsonBand `json:"collectives"`
}

type jsonBand struct {
	MinRanks int        `json:"comm_size_min"`
	MaxRanks int        `json:"comm_size_max"`
	Rules    []jsonRule `json:"rules"`
}

type jsonRule struct {
	FromBytes    int    `json:"msg_size_min"`
	ToBytes      int    `json:"msg_size_max"`
	Algorithm    string `json:"alg"`
	Fanout       int    `json:"faninout,omitempty"`
	SegmentBytes int    `json:"seg_size,omitempty"`
	MaxRequests  int    `json:"reqs,omitempty"`
}

func jsonRules(blocks []tuning.Block, algorithmID func(collectives.Op, string) int) string {
	file := jsonFile{3, "tuned", map[collectives.Op][]jsonBand{}}
	for _, op := range collectives.All() {
		for _, block := range blocks {
			band := jsonBand{MinRanks: block.Ranks, MaxRanks: block.Last()}
			for _, rule := range block.Rules {
				if rule.Op != op || algorithmID(op, rule.Algorithm) == 0 {
					continue
				}
				r := jsonRule{Algorithm: rule.Algorithm, Fanout: rule.Fanout, SegmentBytes: rule.SegmentBytes}
				if r.FromBytes, r.ToBytes = librarySizes(block, rule); limitsRequests(op, rule.Candidate) {
					r.Fanout, r.MaxRequests = 0, rule.Fanout
				}
				band.Rules = append(band.Rules, r)
			}
			if band.Rules != nil {
				file.Collectives[op] = append(file.Collectives[op], band)
			}
		}
	}
	if len(file.Collectives) == 0 {
		return ""
	}
	text, _ := json.MarshalIndent(file, "", " ") // it holds only numbers and strings
	return string(text) + "\n"
}

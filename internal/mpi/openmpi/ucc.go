package openmpi

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
)

const (
	uccPrefix = "UCC_"
	// uccTune selects among the algorithms that UCC runs over UCX.
	uccTune = "UCC_TL_UCP_TUNE"
	// byUCC starts the names of those as candidates, and uccList is the description's parameter that has them.
	byUCC, uccList = "ucc_", "ucc algorithms"
)

// uccStrict are those that UCC itself chooses at some size, and uccFast the others that need no special hardware.
var (
	uccStrict = map[collectives.Op][]string{
		collectives.Allgather: {"knomial", "ring"}, collectives.Allreduce: {"knomial", "sra_knomial"}, collectives.Alltoall: {"pairwise", "bruck"},
		collectives.Bcast: {"knomial", "sag_knomial"}, collectives.Reduce: {"knomial"},
	}
	uccFast = map[collectives.Op][]string{
		collectives.Allgather: {"bruck", "sparbit", "linear"}, collectives.Allreduce: {"dbt", "ring"}, collectives.Bcast: {"dbt"}, collectives.Reduce: {"dbt", "srg"},
	}
	uccLine = regexp.MustCompile(`(?m)^  (\w+)$|^ +\d+ : +(\w+) :`)
)

// describeUCC lists the algorithms of a UCC that is on, unless the site already chooses among them.
func describeUCC(ctx context.Context, tools mpi.Tools, d mpi.Description) []tuning.Variable {
	if isOn, _ := integer(d.Parameter("coll_ucc_enable")); isOn == 0 || environ.Get(tools.Env, uccTune)+environ.Get(tools.Env, "UCC_TUNE") != "" {
		return nil
	}
	tool, isBeside := tools.Launcher.Sibling("ucc_info")
	if !isBeside {
		tool = "ucc_info"
	}
	listing, _ := proc.Output(ctx, tools.Env, tool, "-A") // without it, UCC can still be turned off
	_, listing, _ = strings.Cut(listing, "tl/ucp algorithms:")
	listing, _, _ = strings.Cut(listing, "algorithms:")
	var op string
	var names []string
	for _, match := range uccLine.FindAllStringSubmatch(listing, -1) {
		if match[1] != "" {
			op = strings.ToLower(match[1])
		} else {
			names = append(names, op+":"+match[2])
		}
	}
	return []tuning.Variable{{Name: uccList, Value: strings.Join(names, " ")}}
}

func isUCCs(c collectives.Candidate) bool { return strings.HasPrefix(c.Algorithm, byUCC) }

func (l Library) uccOffers(op collectives.Op) (offers []collectives.Offer) {
	for _, name := range slices.Concat(uccStrict[op], uccFast[op]) {
		if slices.Contains(strings.Fields(l.description.Parameter(uccList)), string(op)+":"+name) {
			offers = append(offers, uccOffer(op, collectives.Candidate{Algorithm: byUCC + name}))
		}
	}
	return offers
}

// UCC reads its tuning once, as it starts.
func uccOffer(op collectives.Op, c collectives.Candidate) collectives.Offer {
	isStrict := slices.Contains(uccStrict[op], strings.TrimPrefix(c.Algorithm, byUCC))
	return collectives.Offer{Candidate: c, Safety: collectives.SafetyOf(op, isStrict), ByTotal: countsTotal(op), AtStart: true}
}

// uccTuning returns the value of uccTune. It leaves calls on other memory than the host's as they were.
func uccTuning(blocks []tuning.Block) string {
	var tokens []string
	for _, block := range blocks {
		for _, rule := range block.Rules {
			if from, to := librarySizes(block, rule); isUCCs(rule.Candidate) {
				tokens = append(tokens, fmt.Sprintf("%s:%d-%d:host:[%d-%d]:inf:@%s", rule.Op, from, to, block.Ranks, block.Last(), strings.TrimPrefix(rule.Algorithm, byUCC)))
			}
		}
	}
	return strings.Join(tokens, "#")
}

package publish

import (
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

func TestNoFileNamesRulesWithoutTheirEagerLimit(t *testing.T) {
	ruled := result(2, 2, 9000, tuning.First)
	ruled.Levels[0].Rules = collectives.Rules{{Op: collectives.Bcast, ToBytes: 8, Candidate: collectives.Candidate{Algorithm: "chain"}}}
	_, files := Build(library, tuningOf("id", ruled), mpi.Index{}, nil)
	naming := slices.DeleteFunc(files, func(f tuning.File) bool { return !strings.Contains(f.Content, "/rules.conf") })
	if len(naming) == 0 {
		t.Fatal("no file names the rules")
	}
	for _, file := range naming {
		if !strings.Contains(file.Content, "eager_limit=9000") && file.Name != ownIndexName {
			t.Errorf("%s lacks the limit", file.Name)
		}
	}
}

package collectives_test

import (
	"fmt"

	"switchpoint/collectives"
)

func ExampleRules_Choice() {
	rules := collectives.Rules{{Op: collectives.Allreduce, FromBytes: 4096, ToBytes: 1 << 20, Candidate: collectives.Candidate{Algorithm: "ring"}}}
	fmt.Println(rules.Choice(collectives.Allreduce, 8), rules.Choice(collectives.Allreduce, 65536))
	// Output: default ring
}

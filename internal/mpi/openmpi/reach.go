package openmpi

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/tuning"
)

// Canary names an algorithm that does not exist, for which coll/tuned returns an error.
func (l Library) Canary(block tuning.Block) tuning.Deployment {
	const noSuchAlgorithm = 99
	if l.siteChoice() != "" {
		return tuning.Deployment{}
	}
	// In JSON the library would pass such a rule over.
	blocks := []tuning.Block{block}
	deployment := l.deployRules(blocks, tuning.File{Name: rulesName, Content: classicRules(blocks, func(collectives.Op, string) int { return noSuchAlgorithm })})
	deployment.Groups = append(deployment.Groups, tuning.Group{Variables: []tuning.Variable{variable("coll_base_verbose", "10")}})
	return deployment
}

// siteChoice returns a parameter by which the default already chooses
// algorithms. Rules would replace such a choice, or switch a dormant one on.
func (l Library) siteChoice() string {
	for _, p := range l.description.Parameters {
		forces := strings.HasSuffix(p.Name, "_algorithm") && !strings.HasPrefix(p.Name, libnbc) && p.Value != "ignore" && p.Value != "default"
		if forces || strings.HasSuffix(p.Name, "_filename") && p.Value != "" {
			return p.String()
		}
	}
	return ""
}

var selectedComponent = regexp.MustCompile(`selecting +(\w+), priority +(\d+), Enabled`)

// bystanders outrank coll/tuned, but pass calls on to it or serve single ranks.
var bystanders = []string{"cuda", "monitoring", "self", "sync"}

func (l Library) Obstacle(op collectives.Op, refused bool, messages string) (string, []collectives.Offer) {
	if refused {
		return "", nil
	} else if choice := l.siteChoice(); choice != "" {
		return "the default already sets " + choice + ", which rules would override; remove it to tune algorithms", nil
	} else if value := l.description.Parameter(algorithmParameter(op)); op.IsMore() && value != "" && value != "ignore" {
		return "the default already sets " + algorithmParameter(op) + "; remove it to tune that collective", nil
	} else if op.IsMore() {
		return "", nil
	}
	top, highest := "unknown", l.description.Number("coll_tuned_priority")
	for _, match := range selectedComponent.FindAllStringSubmatch(messages, -1) {
		if priority, _ := strconv.Atoi(match[2]); priority > highest && !slices.Contains(bystanders, match[1]) {
			top, highest = match[1], priority
		}
	}
	if top != "ucc" && top != "hcoll" {
		return fmt.Sprintf("another component (%s) runs them, so coll/tuned's rules would have no effect", top), nil
	}
	off, _ := l.Vet(op, collectives.Candidate{Algorithm: without + top}, 0)
	if own := l.uccOffers(op); top == "ucc" && len(own) > 0 {
		return "ucc runs them, so its own algorithms are raced instead, and turning it off", append(own, off)
	}
	return top + " runs them, and is raced against turning it off", []collectives.Offer{off}
}

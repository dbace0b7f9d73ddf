package serve

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

// withhold takes a tuning from a job with GPUs if any of it would change how their buffers travel,
// which no sweep measures. The rest goes too, since it was verified only as a whole.
func (s *Selection) withhold(evidence string) []jobenv.Conflict {
	if !slices.ContainsFunc(s.Groups, func(g tuning.Group) bool { return !g.HostOnly }) {
		return nil
	}
	s.Groups = nil
	return []jobenv.Conflict{{Group: "settings for host memory", GPUs: evidence, Collectives: s.ruled(collectives.Every()...)}}
}

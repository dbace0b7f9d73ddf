package report

import (
	"strings"
	"testing"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

func TestSetbacks(t *testing.T) {
	night := func(standing tuning.Standing, ratio float64) Night {
		return Night{Layouts: []store.Outcome{{Standing: standing, Gain: &stats.Gain{Ratio: ratio, Low: ratio - 0.05, High: ratio + 0.05}}}}
	}
	for _, c := range []struct {
		last Night
		want string
	}{
		{night(tuning.Holds, 1.25), ""},
		{night(tuning.Holds, 1.1), "fell from 1.30"},
		{night(tuning.NotBetter, 1.1), ""},
		{night(tuning.Withdraws, 1), "withdrew"},
		{Night{Failed: true}, ""},
	} {
		got := strings.Join(Setbacks([]Night{night(tuning.First, 1.3), night(tuning.NotBetter, 1), c.last}), "")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

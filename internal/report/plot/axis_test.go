package plot

import (
	"testing"
	"time"
)

func TestDateTicksStandAtTheTimeThatTheyName(t *testing.T) {
	start := time.Date(2026, 3, 17, 2, 13, 7, 0, time.UTC)
	for span := 2 * time.Minute; span < 12*365*24*time.Hour; span += span / 7 {
		end := start.Add(span)
		ticks := dateTicks(float64(start.Unix()), float64(end.Unix()))
		if len(ticks) < 1 || len(ticks) > 4 {
			t.Errorf("%s has the ticks %v", span, ticks)
		}
		for _, tick := range ticks {
			at, isNamed := time.Unix(int64(tick.Value), 0).UTC(), false
			for layout, years := range map[string]int{"2 Jan 15:04": at.Year(), "2 Jan 2006": 0, "Jan 2006": 0} {
				named, err := time.Parse(layout, tick.Label)
				isNamed = isNamed || err == nil && named.AddDate(years, 0, 0).Equal(at)
			}
			if !isNamed || at.Before(start) || at.After(end) {
				t.Errorf("over %s, %q stands at %s", span, tick.Label, at)
			}
		}
	}
}

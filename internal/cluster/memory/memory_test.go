package memory

import "testing"

// The speeds are fixtures, since the test machine may have one NUMA domain.
func TestOnlyAClearGainPicksAPattern(t *testing.T) {
	for want, speeds := range map[int][][]float64{
		0: {{10, 11, 9, 10}, {11, 10, 10, 9}, {12, 9, 11, 10}, {10.2, 11.2, 9.2, 10.2}},
		2: {{10, 11, 9, 10}, {11, 10, 10, 9}, {15, 16, 14, 15}, {16, 15, 14, 15}},
		3: {{10, 11, 9, 10}, {11, 10, 10, 9}, {15, 16, 14, 15}, {20, 21, 19, 20}},
	} {
		if judged, best := judge(speeds); best != want {
			t.Errorf("got pattern %d of %+v, want %d", best, judged, want)
		}
	}
}

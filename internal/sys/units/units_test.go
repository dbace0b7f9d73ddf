package units

import "testing"

func TestLargeNumbersHaveNoExponent(t *testing.T) {
	for value, want := range map[float64]string{0.28125: "0.28", 8.03: "8", 99.4: "99", 99.5: "100", 256.03: "256", 123456.7: "123457"} {
		if got := Number(value, 2); got != want {
			t.Errorf("%g: got %s, want %s", value, got, want)
		}
	}
}

func TestRangesThatMeetDoNotSeemToOverlap(t *testing.T) {
	for want, got := range map[string]string{
		"8 B to under 16 KiB": Range(8, 16383), "16 KiB to 23,169 B": Range(16384, 23169), "23,170 B to 1 MiB": Range(23170, 1<<20),
		"1,048,577 B to 1.5 MiB": Range(1<<20+1, 3<<19), "0 B to 63 B": Range(0, 63), "-": Range(0, 0),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

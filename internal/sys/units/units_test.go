package units

import "testing"

func TestLargeNumbersHaveNoExponent(t *testing.T) {
	for value, want := range map[float64]string{0.28125: "0.28", 8.03: "8", 99.4: "99", 99.5: "100", 256.03: "256", 123456.7: "123457"} {
		if got := Number(value, 2); got != want {
			t.Errorf("%g: got %s, want %s", value, got, want)
		}
	}
}

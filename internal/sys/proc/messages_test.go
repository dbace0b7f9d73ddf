package proc

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhatRanksSayFirstOutlastsTheirRepeats(t *testing.T) {
	const ranks = 16384
	var text []byte
	for _, said := range []string{"selecting tuned, priority 30, Enabled", "selecting hcoll, priority 90, Enabled", "closing"} {
		for rank := range ranks {
			text = fmt.Appendf(text, "%5d: [node-%x:%d] %s\n", rank, rank/128, 1000+rank, said)
		}
	}
	var m Messages
	for chunk := range slices.Chunk(append(text, "the end"...), 1000) {
		_, _ = m.Write(chunk)
	}
	got := m.String()
	if strings.Count(got, "hcoll, priority 90") != 1 || !strings.HasPrefix(got, "    0: [node-0:1000] selecting tuned") ||
		!strings.HasSuffix(got, "closing\nthe end") {
		t.Errorf("it starts %.300q", got)
	}
}

func TestMessagesStaySmall(t *testing.T) {
	var m Messages
	for i := range 3000 {
		fmt.Fprintln(&m, strings.Repeat("x", i))
	}
	fmt.Fprint(&m, strings.Repeat("y", 10*tailBytes))
	if size := len(m.String()); size > 2*tailBytes {
		t.Errorf("%d bytes are kept", size)
	}
}

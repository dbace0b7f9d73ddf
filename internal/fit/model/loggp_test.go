package model

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func TestLogGPPredictsRecordedPingPongs(t *testing.T) {
	for _, name := range []string{"shared-memory", "network"} {
		text, err := os.ReadFile("testdata/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		series := map[string][]Point{}
		for line := range strings.Lines(string(text)) {
			var kind string
			var p Point
			if _, err := fmt.Sscan(line, &kind, &p.Bytes, &p.Micros); err == nil {
				series[kind] = append(series[kind], p)
			}
		}
		path, err := FitPath(RoundTrips{series["pingpong"], series["gap"], series["overhead"]}, series["pingpong"])
		if err != nil {
			t.Fatal(err)
		}
		off := meanError(series["later"], path.LogGP.Send)
		if t.Logf("%s: off by %.1f%% on later launches (target: 10%%)", name, 100*off); !(off < 0.1) {
			t.Fail()
		}
	}
}

// These were timed on links of 100 Mbit/s while other work took the cores.
func TestInterruptedTrialsDoNotHideTheBandwidth(t *testing.T) {
	fit, err := FitPiecewise([]Point{
		{8, 39}, {16, 90}, {32, 38}, {80, 2366}, {128, 38}, {320, 209}, {512, 38}, {768, 733}, {1024, 39}, {1536, 632}, {2048, 40}, {3072, 82},
		{4096, 84}, {6144, 145}, {8192, 425}, {12288, 334}, {16384, 886}, {24576, 1013}, {32768, 2148}, {49152, 3574}, {65536, 6012},
		{98304, 7532}, {131072, 9356},
	})
	if err != nil {
		t.Fatal(err)
	}
	if megabits := 8 / fit.Segments[len(fit.Segments)-1].Beta; megabits < 70 || megabits > 140 || len(fit.Warnings) == 0 {
		t.Errorf("%.0f Mbit/s from %+v", megabits, fit)
	}
}

func TestAPieceWithoutGapsOfItsOwnTakesTheNearest(t *testing.T) {
	line := Hockney{1, 0.01}
	segments, err := fitSegments([]Point{{100, 2}, {200, 3}, {400, 5}, {800, 9}}, []int{0, 500, 900})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range segments[1:] {
		if math.Abs(s.Beta/line.Beta-1) > 1e-3 || s.BetaInterval != nil {
			t.Errorf("%+v", s)
		}
	}
}

// As in shared memory, messages in a row overlap, and a send lasts as long as its message.
func TestLogGPFollowsSingleMessagesAndStreamsApart(t *testing.T) {
	random, single, stream := rand.New(rand.NewPCG(1, 0)), Hockney{1, 3e-4}, Hockney{0.6, 1e-4}
	path, err := FitPath(RoundTrips{noisy(random, single.at), noisy(random, stream.at), noisy(random, single.at)}, noisy(random, stream.at))
	if err != nil {
		t.Fatal(err)
	}
	for bytes := 12.0; bytes < 4<<20; bytes *= 4 {
		send, gap := path.LogGP.Send(bytes)/single.at(bytes), path.LogGP.Gap(bytes)/stream.at(bytes)
		if math.Abs(send-1) > 0.03 || math.Abs(gap-1) > 0.03 {
			t.Errorf("%.0f bytes: a message takes %.2f times the truth, and a gap %.2f", bytes, send, gap)
		}
	}
	s := path.LogGP.Segments[0]
	if s.LatencyInterval.Doubt(s.Latency) == "" || s.OverheadInterval.Doubt(s.Overhead) == "" || s.PerByteInterval.Doubt(s.PerByte) != "" {
		t.Errorf("G is determined, and L and o are not: %+v", s)
	}
	if busy := path.Network(LogGPKind).Send(1 << 20); math.Abs(busy/stream.at(1<<20)-1) > 0.03 {
		t.Errorf("in a collective a message takes %.0f us", busy)
	}
}

func TestNoisyGapsDoNotMakeBytesFree(t *testing.T) {
	s := LogGPSegment{PerByte: 0.025, StreamPerByte: new(0.0), StreamInterval: &Interval{0, 0.3}}
	if micros := (Path{LogGP: LogGP{Segments: []LogGPSegment{s}}}).Network(LogGPKind).Send(4000); micros != 100 {
		t.Errorf("a message takes %v us", micros)
	}
}

func TestAModelWithoutAStreamsCostTakesG(t *testing.T) {
	var m LogGP
	if err := json.Unmarshal([]byte(`{"segments": [{"L_us": 2, "o_us": 1, "g_us": 3, "G_us_per_byte": 0.5}]}`), &m); err != nil {
		t.Fatal(err)
	}
	if network := (Path{LogGP: m}).Network(LogGPKind); network.Send(10) != 9 || network.Gap(10) != 8 {
		t.Errorf("a message takes %v, and a gap %v", network.Send(10), network.Gap(10))
	}
}

package formats

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"switchpoint/internal/sys/usage"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

func read(t *testing.T, reader Reader, text string) (rows []tuning.Measurement, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	if reader.Omit == nil {
		reader.Omit = func(Omission) {}
	}
	reader.Add = func(m tuning.Measurement, _ Kind) error { rows = append(rows, m); return nil }
	return rows, reader.ReadFile(path)
}

const (
	osu = "# OSU MPI Allreduce Latency Test v5.6.2\n# Size       Avg Latency(us)\n8    1.50\n16   2.25\n"
	imb = "# Benchmarking Allreduce \n# #processes = 4 \n#-----\n  #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]\n" +
		"0 0 0.00 0.00 0.00\n8 0 1.00 1.50 1.20\n16 0 1.00 2.25 1.20\n\n# All processes entering MPI_Finalize\n"
	sheet = "collective,algorithm,ranks,nodes,bytes,median_us\nallreduce,default,4,4,8,1.5\nallreduce,default,4,4,16,2.25\n"
)

func labelled(label string) string { return label + strings.ReplaceAll(osu, "\n", "\n"+label) }

func TestWhatIsLeftOutIsCountedAndNamed(t *testing.T) {
	const row = "# Size Latency (us)\n8 1.00\n16 1.10\n"
	for text, want := range map[string]Omission{
		"# OSU MPI_Put Latency Test v5\n" + row:                                   {"OSU MPI_Put Latency Test", oneSided, 2},
		"# OSU MPI_Get_accumulate-CUDA latency Test\n" + row:                      {"OSU MPI_Get_accumulate-CUDA latency Test", oneSided, 2},
		"# OSU MPI Multi-threaded Latency Test\n" + row:                           {"multi-threaded", NotTuned, 2},
		"# OSU NCCL Allreduce Latency Test\n" + row:                               {"nccl allreduce", NotTuned, 2},
		"# OMB Python MPI Latency Test\n" + row:                                   {"OMB Python MPI Latency Test", unknownTable, 2},
		"# My own ping-pong\n" + row:                                              {"a table without a known title", unknownTable, 2},
		"# Benchmarking Window\n#bytes #repetitions t[usec]\n4 9 1.0":             {"window", oneSided, 1},
		"# OSU MPI Latency Test\n# Size Latency (us) Validation\n8 1.00 Fail\n":   {"pingpong", wrongData, 1},
		"32 time-out.; Time limit (secs_per_sample * msg_sizes_list_len) is over": {"allreduce", "the benchmark timed out", 1},
	} {
		var got Omissions
		if rows, err := read(t, Reader{Ranks: 4, Omit: got.Add}, osu+text); err != nil || len(rows) != 2 || len(got) != 1 || got[0] != want {
			t.Errorf("%q: %d rows, %+v, %v", text, len(rows), got, err)
		}
	}
}

func TestEveryFormReadsTheSame(t *testing.T) {
	want := []tuning.Measurement{
		{Op: "allreduce", Algorithm: "default", Ranks: 4, Nodes: 4, Bytes: 8, Median: 1.5},
		{Op: "allreduce", Algorithm: "default", Ranks: 4, Nodes: 4, Bytes: 16, Median: 2.25},
	}
	for _, text := range []string{
		osu, imb, sheet, strings.ReplaceAll(sheet, "\n", "\r"), strings.ReplaceAll(osu, " ", "\u00a0"),
		"# OSU MPI Allreduce Latency Test v7.3\n# Datatype: MPI_INT.\n# Size  Avg Latency(us)  Min Latency(us)  Max Latency(us)  Validation\n" +
			"8 1.20 1.00 1.50 Pass\n16 1.20 1.00 2.25 Pass",
		labelled("0: "), labelled("   0: "), labelled("P0 0: "), labelled("[0] "), labelled("[1,0]<stdout>:"), labelled("[prterun-n1-77@1,0]<stdout>: "),
		labelled("nid000012 0: "), labelled("\x1b[1;32m0: \x1b[0m"), labelled("[0@n1] "), labelled("2026-01-05T10:00:00.123Z "),
		strings.Replace(labelled("Thu Dec 31 23:59:59 2026[1,0]<stdout>:"), "Thu Dec 31 23:59:59 2026[1,0]<stdout>:16", "Fri Jan  1 00:00:00 2027[1,0]<stdout>:16", 1),
		strings.ReplaceAll(labelled(`<stdout rank="0">`), "\n", "&#010;</stdout>\n"),
		strings.Replace(osu, "16 ", "[node1:123] 3 more processes have sent help message\n16 ", 1),
		"# OSU MPI Iallreduce Latency Test\n# Size Overall(us)\n8 9.0\n" + osu,
		"Results of May\n\nBytes;Median (us);Algorithm;COLLECTIVE;Ranks;\n8;1,5;Default;Allreduce;4;\n;;;;;\n16.0;2,25;default;allreduce;4;\n",
		"\"collective\", \"algorithm\", ranks, bytes, median_us\n\"allreduce\", \"default\", 4, 8, 1.5\nscan,x,4,8,1\n" +
			"bytes\tmedian_us\tranks\talgorithm\tcollective\n16\t2.25\t4\tdefault\tallreduce",
	} {
		dirty := "\ufeffJob 17 started, on 4 nodes\r\n\r\n" + strings.ReplaceAll(text, "\n", "\r\n\r\n") + "\r\nElapsed 12.5\r\n0\r\nreal 0m1s\r\n"
		for _, form := range []string{text, dirty} {
			got, err := read(t, Reader{Ranks: 4}, form)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%q: %v\n%s", form, err, diff)
			}
		}
	}
}

func TestUnitsAndSizesBecomeOurs(t *testing.T) {
	for text, want := range map[string]tuning.Measurement{
		"# OSU MPI Bandwidth Test v5\n# Size Bandwidth (MB/s)\n1000 250.00\n":             {Op: "window", Ranks: 2, Nodes: 1, Bytes: 1000, Median: 4},
		"# OSU MPI Latency Test\n# Size Latency (us)\n0 1.00\n":                           {Op: "pingpong", Ranks: 2, Nodes: 1, Median: 1},
		"# OSU MPI Barrier Latency Test\n# Avg Latency(us)\n  3.00\n":                     {Op: "barrier", Ranks: 8, Nodes: 2, Median: 3},
		"# OSU MPI Reduce_scatter Latency Test\n# Size Avg Latency(us)\n64 3.00\n":        {Op: "reduce_scatter", Ranks: 8, Nodes: 2, Bytes: 8, Median: 3},
		"# OSU MPI Broadcast Latency Test\n# Size Avg Latency(us) Iterations\n4 3.00 9\n": {Op: "bcast", Ranks: 8, Nodes: 2, Bytes: 4, Median: 3, Samples: 9},
		"# Benchmarking PingPong\n#bytes #repetitions t[usec] Mbytes/sec\n4 9 3.00 1.3\n": {Op: "pingpong", Ranks: 2, Nodes: 1, Bytes: 4, Median: 3, Samples: 9},
	} {
		want.Algorithm = "mine"
		if got, err := read(t, Reader{Ranks: 8, PPN: 4, Algorithm: "mine"}, text); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestWhatIsDoubtfulNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "f:1: no OSU, IMB or CSV table",
		osu + "32":                              "f:5: the row has 1 columns",
		osu + "32   4.":                         "f:5: the file is cut short",
		osu + "32   -4.00\n":                    "f:5: avglatency(us) is negative",
		osu + "32   nan\n":                      "f:5: avglatency(us) is \"nan\", which is not a number",
		osu + "32   fast\n":                     "f:5: avglatency(us) is \"fast\"",
		osu + "-32  4.00\n":                     "f:5: the size is \"-32\"",
		osu + "32   0.00\n":                     "f:5: the time is 0",
		osu + "3x   4.00\n64   8.00\n":          "f:5: cannot read this row",
		osu + osu[:60]:                          "f:6: no column holds",
		osu + osu[:69]:                          "f:5: the allreduce table is cut short",
		strings.Replace(osu, "(us)", "(ms)", 1): "f:2: no column holds microseconds",
		sheet + "allreduce,default,4":           "f:4: the row has 3 columns",
		sheet + "allre":                         "f:4: the row has 1 columns",
		sheet + "allreduce,a,4,4,8,1,5\n":       "f:4: the row has 7 columns",
		sheet + "allreduce,a,4,4,8,\"1,500\"\n": "f:4: median_us is \"1,500\"",
		sheet + "allreduce,a,4,4,8,\n":          "f:4: median_us is \"\"",
		sheet + "allreduce,a,4,5,8,1\n":         "f:4: nodes is \"5\"",
		sheet + "allreduce,a,4,4,5.4E+08,1\n":   "f:4: bytes is \"5.4E+08\"",
		sheet + ",a,4,4,8,1\n":                  "f:4: \"\" is no collective",
		sheet + "allreduce.,a,4,4,8,1\n":        "f:4: \"allreduce.\" is no collective",
		"collective,algorithm,ranks,bytes\n":    "f:1: the header lacks median_us",
		"bytes," + sheet:                        "f:1: two columns are called bytes",
		strings.Repeat("x", 2<<20):              "over the limit of 1 MiB",
	} {
		if _, err := read(t, Reader{Ranks: 4}, text); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %s", text, err, want)
		}
	}
	if _, err := read(t, Reader{}, osu); err == nil || !strings.Contains(err.Error(), "f:1: the allreduce table does not say how many ranks") {
		t.Error(err)
	}
}

func TestExportedRowsComeBackAndStayText(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want := tuning.Measurement{Op: "bcast", Ranks: 6, Nodes: 3, Algorithm: rapid.StringMatching(`[=@+a-c][a-c ,;"'=]{0,5}z`).Draw(r, "name"),
			Bytes: rapid.IntRange(1, 1<<32).Draw(r, "bytes"), Median: rapid.Float64Range(1e-3, 1e9).Draw(r, "median")}
		var text strings.Builder
		writer, err := NewCSVWriter(&text)
		if err != nil || writer.Write(want) != nil || writer.Flush() != nil {
			r.Fatal("cannot write", err)
		}
		name := cells(strings.Split(text.String(), "\n")[1], ",")[1]
		if got, err := read(t, Reader{}, text.String()); err != nil || len(got) != 1 || got[0] != want || strings.IndexAny(name, formulaStarts) == 0 {
			r.Fatalf("%s gave %+v, %v", &text, got, err)
		}
	})
}

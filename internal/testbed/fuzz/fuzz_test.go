// Package fuzz_test gives arbitrary text to the parsers that have no such test of
// their own. None may panic or hang, and what one accepts must be usable.
package fuzz_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"switchpoint/internal/cluster"
	"switchpoint/internal/cluster/slurm"
	"switchpoint/internal/cluster/topology"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep/formats"
	"switchpoint/internal/sys/units"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/profile"
)

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func everyLibrary(f *testing.F) (all []libraries.Library) {
	for _, family := range []string{"mpich", "mvapich", "intelmpi"} {
		library, err := libraries.Open(mpi.Description{Identity: mpi.Identity{Family: family}})
		if all = append(all, library); err != nil {
			f.Fatal(err)
		}
	}
	return append(all, libraries.ForRules())
}

func FuzzMeasurements(f *testing.F) {
	f.Add("collective;algorithm;ranks;bytes;median_us\nbcast;default;4;8;1,5\n")
	f.Add("# OSU MPI Allreduce Latency Test v5.6.2\n# Size       Avg Latency(us)\n4 1.5\n8 1.6\n")
	f.Add("# Benchmarking Bcast\n# #processes = 4\n #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]\n 8 1000 1 2 1.5\n")
	f.Fuzz(func(t *testing.T, text string) {
		err := formats.Reader{Ranks: 2, Omit: func(formats.Omission) {}, Add: func(m tuning.Measurement, _ formats.Kind) error {
			if !(m.Median > 0) || math.IsInf(m.Median, 0) || m.Bytes < 0 || m.Ranks < 1 || m.Nodes < 1 {
				t.Errorf("got %#v", m)
			}
			return nil
		}}.ReadFile(file(t, "in", text))
		if err != nil && !usage.Is(err) {
			t.Errorf("%v is not marked as bad input", err)
		}
	})
}

func FuzzRules(f *testing.F) {
	f.Add("1\n7 # bcast\n1\n4\n2\n0 6 0 0\n1024 3 0 8192\n")
	f.Add(`{"collective=bcast":{"comm_size<4":{"algorithm=MPIR_Bcast_intra_binomial":{}},"comm_size=any":{"avg_msg_size<=5":{}}}}`)
	f.Add("export I_MPI_ADJUST_BCAST='1:0-100@2-4;2'\n")
	all := everyLibrary(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, library := range all {
			for _, finding := range library.CheckRules(text) {
				if finding.Line < 1 || finding.Problem == "" {
					t.Errorf("got %+v", finding)
				}
			}
		}
	})
}

func FuzzLaunchers(f *testing.F) {
	f.Add("-n 4 --map-by ppr:2:node -H a:2,b --mca x y ./a : -np 2 ./b")
	f.Add("-genv A b -ppn 2 -hosts a,b -N 2 --ntasks=4 ./a")
	all := everyLibrary(f)
	f.Fuzz(func(t *testing.T, text string) {
		args := strings.Fields(strings.ReplaceAll(text, "/", ""))
		job := strings.Fields("SLURM_JOB_ID=1 SLURM_NODELIST=a,b SLURM_TASKS_PER_NODE=2,1 SLURM_JOB_CPUS_PER_NODE=4(x2) SLURM_JOB_NUM_NODES=2")
		forecasts := []cluster.Forecast{slurm.Srun{}.Forecast(args, nil), slurm.Srun{}.Forecast(args, job)}
		for _, library := range all {
			library.UserSettings(nil, args)
			forecasts = append(forecasts, library.Forecast(args, nil, slurm.New(nil)), library.Forecast(args, job, slurm.New(job)))
			library.Resize(args, tuning.Layout{Ranks: 2, PPN: 1}, 2)
			if program := library.Program(args); !slices.Equal(program, args[len(args)-len(program):]) {
				t.Errorf("the program is %q", program)
			}
		}
		for _, forecast := range forecasts {
			if l := forecast.Layout; forecast.Doubt == nil && (l.PPN < 1 || l.PPN > l.Ranks) {
				t.Errorf("got %+v", forecast)
			}
		}
	})
}

func FuzzHosts(f *testing.F) {
	f.Add("a slots=2 max_slots = 4 # c\nb:3\na\n")
	f.Add("u@a:2 user=u ifhn=a-ib /* c */\n::1 port=22 // c\n")
	f.Add("n[01-04,9],r[1-2]c[0,7]")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, _ := cluster.ReadHostfile(file(t, "hosts", text))
		names, _ := cluster.Expand(text)
		listed, _ := cluster.ParseHosts(text)
		for _, host := range slices.Concat(hosts, listed, topology.Named(names)) {
			if host.Slots < 0 || host.Name == "" || host.Name[0] == '-' || strings.ContainsAny(host.Name+host.User+host.Port+host.Interface+host.Binding, " \n;$'`") {
				t.Errorf("got %+v", host)
			}
		}
	})
}

func FuzzConfiguration(f *testing.F) {
	f.Add("sizes = \"8:1MiB\"\nranks = [2, 4]\nmax_loss = \"20%\"\nmax_node_hours = 1\ndeny = [\"bcast:pipeline\"]\n[partitions.a]\nbudget = \"1m\"\nschedule = \"0 2 * * *\"\n[[partitions.a.libraries]]\nname = \"x\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, _, err := config.Load(file(t, "config.toml", text), func(string) string { return "" })
		if c = c.For("a"); err == nil && (c.Budget <= 0 || c.Sizes.Min > c.Sizes.Max || !(c.MaxLoss >= 0 && c.MaxLoss <= 1) || !(c.MaxNodeHours >= 0)) {
			t.Errorf("got %+v", c)
		}
	})
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"8:1MiB", "24kB", "n=16,m=2", "20%", "0 2 * * *", "TZ=UTC 0 2 * * *", "2,4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := config.Default()
		for _, value := range []pflag.Value{&c.Sizes, &c.Ranks, &c.Collectives, &c.Budget, &c.Partition} {
			if value.Set(text) == nil && value.Set(value.String()) != nil {
				t.Errorf("%q became %q, which is refused", text, value)
			}
		}
		_ = c.Schedule.UnmarshalTOML(text)
		if c.MaxLoss.Set(text) == nil && !(c.MaxLoss >= 0) {
			t.Errorf("got %v", c.MaxLoss)
		}
		if setting, err := profile.ParseSetting(text); err == nil && !(setting[0].Value > 0) {
			t.Errorf("got %v", setting)
		}
		if bytes, err := units.ParseBytes(text); err == nil && (bytes < 0 || bytes > units.MaxBytes) {
			t.Errorf("got %d", bytes)
		}
	})
}

func TestAFloodOfWarningsHidesNoError(t *testing.T) {
	findings := libraries.ForRules().CheckRules(strings.Repeat("junk\n", 5000) + "1 7")
	if last := findings[len(findings)-1]; len(findings) != 201 || last.Severity != mpi.Fault {
		t.Errorf("got %d findings, the last %+v", len(findings), last)
	}
}

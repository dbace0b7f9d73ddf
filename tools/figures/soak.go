package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/proc"
	"switchpoint/store"
)

// serve runs some work against a daemon on loopback.
func (b bed) serve(ctx context.Context, flags []string, work func(url string, pid int) error) error {
	ctx, stop := context.WithTimeout(ctx, commandLimit)
	daemon := proc.Command(ctx, b.env(), program, append([]string{"daemon", "--listen", "127.0.0.1:0"}, flags...)...)
	pipe, err := daemon.StderrPipe()
	if err == nil {
		err = daemon.Start()
	}
	if err != nil {
		stop()
		return fmt.Errorf("the daemon did not start: %w", err)
	}
	defer func() { stop(); _ = daemon.Wait() }()
	log := bufio.NewScanner(pipe)
	for log.Scan() {
		if address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(log.Text()); address != "" {
			go func() { _, _ = io.Copy(io.Discard, pipe) }()
			return work("http://"+address, daemon.Process.Pid)
		}
	}
	return errors.New("the daemon ended before it listened")
}

// sweepByDaemon asks for a sweep, and waits until the history has count finished ones.
func (b bed) sweepByDaemon(ctx context.Context, url, token string, count int) error {
	for ; ; time.Sleep(time.Second) {
		sweeps, err := decoded[[]store.Sweep](ctx, b, "history")
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(sweeps, store.Sweep.Active):
			continue
		case len(sweeps) > 0 && sweeps[0].Status != store.Finished:
			return fmt.Errorf("a sweep ended as %+v", sweeps[0])
		case len(sweeps) >= count:
			return nil
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/sweeps", strings.NewReader(`{"partition": "local"}`))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		response.Body.Close()
	}
}

func soak(ctx context.Context, b bed) error {
	const total, warm = 20, 5
	fmt.Printf("%d full sweeps in a row by the daemon: growth after the first %d\n", total, warm)
	config, token := filepath.Join(b.folder, "config.toml"), rand.Text()
	text := "token_file = 'token'\n[partitions.local]\nranks = 2\ncollectives = 'bcast'\nsizes = '8:1KiB'\nbudget = '12s'\nfull_sweep_days = 0\n"
	if err := errors.Join(os.WriteFile(config, []byte(text), 0o600), os.WriteFile(filepath.Join(b.folder, "token"), []byte(token), 0o600)); err != nil {
		return err
	}
	return b.serve(ctx, []string{"--config", config}, func(url string, pid int) error {
		var files, resident []float64
		for _, count := range []int{warm, total} {
			if err := b.sweepByDaemon(ctx, url, token, count); err != nil {
				return err
			}
			time.Sleep(2 * time.Second)
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
			now, _ := megabytes(pid, "RssAnon")
			files, resident = append(files, float64(len(open))), append(resident, now)
		}
		strays, err := sweep.Strays()
		children, _ := b.exec(ctx, "pgrep", "-P", fmt.Sprint(pid)) // it fails if there are none
		figure("processes left", float64(len(strays)+len(strings.Fields(children.output))), "<=", 0)
		figure(fmt.Sprintf("open files, from %g", files[0]), files[1]-files[0], "<=", 0)
		figure(fmt.Sprintf("MB of private memory, from %.1f", resident[0]), resident[1]-resident[0], "<=", 2)
		return err
	})
}

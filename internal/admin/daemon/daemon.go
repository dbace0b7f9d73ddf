// Package daemon sweeps partitions on their schedules, and serves what is
// published over HTTP. Jobs do not depend on it.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/sirupsen/logrus"

	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/internal/sweep"
	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

const (
	// lookEvery is how soon a changed library is noticed.
	lookEvery     = time.Minute
	maxTokenBytes = 4096
)

// A setup is one reading of the configuration.
type setup struct {
	sweep.Job
	token string
}

// A Daemon looks after one home.
type Daemon struct {
	load     func() (sweep.Job, error)
	log      *logrus.Logger
	setup    atomic.Pointer[setup]
	history  *store.Store
	metrics  *metrics
	indexes  indexCache
	answers  answerCache
	notes    notebook
	drawings *drawingQueue

	// busy holds the partitions that are being swept.
	busy   sync.Map
	rounds sync.WaitGroup
	failed atomic.Bool
}

// Run serves until ctx ends, and calls load again for each signal. With once it
// serves nothing: it sweeps each scheduled partition, and returns.
func Run(ctx context.Context, load func() (sweep.Job, error), log *logrus.Logger, reloads <-chan os.Signal, once bool) error {
	d := &Daemon{load: load, log: log, drawings: newDrawingQueue()}
	s, err := d.read()
	if err != nil {
		return usage.Mark(err)
	}
	d.use(s)
	if d.history, err = s.Home.Open(ctx); err != nil {
		return err
	}
	defer d.history.Close()
	lock, err := s.Home.LockDaemon(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := d.publisher().Republish(ctx, store.Filter{}, false); err != nil {
		d.log.Error(err)
	}
	d.metrics = newMetrics(d.statuses)
	ctx, stop := context.WithCancel(ctx)
	defer d.rounds.Wait()
	defer stop()
	if once {
		return d.sweepAll(ctx)
	}
	return d.serve(ctx, reloads)
}

func (d *Daemon) serve(ctx context.Context, reloads <-chan os.Signal) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", d.setup.Load().Config.Listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	server, ended := d.server(ctx), make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	d.log.WithField("address", listener.Addr().String()).Info("listening")
	_, _ = systemd.SdNotify(false, systemd.SdNotifyReady) // there may be no systemd

	schedules := d.schedule(ctx)
	defer func() { <-schedules.Stop().Done() }()
	for {
		d.sweepWhatIsDue(ctx)
		select {
		case <-time.After(lookEvery):
		case <-reloads:
			if d.reload() {
				<-schedules.Stop().Done()
				schedules = d.schedule(ctx)
			}
		case err := <-ended:
			return err
		case <-ctx.Done():
			d.log.Info("stopping")
			return shutDown(server)
		}
	}
}

func shutDown(server *http.Server) error {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

func (d *Daemon) read() (*setup, error) {
	job, err := d.load()
	if err != nil {
		return nil, err
	}
	token, err := readToken(string(job.Config.TokenFile))
	return &setup{job, token}, err
}

func readToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := textfile.Read(path, maxTokenBytes)
	if err != nil {
		return "", fmt.Errorf("cannot read token_file: %w", err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o004 != 0 {
		return "", fmt.Errorf("everybody can read the token: run 'chmod 600 %s'", path)
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", fmt.Errorf("%s is empty: put a long random token in it", path)
	}
	return text, nil
}

func (d *Daemon) use(s *setup) {
	d.log.SetFormatter(&logrus.TextFormatter{FullTimestamp: true})
	if s.Config.LogFormat == config.JSONLog {
		d.log.SetFormatter(&logrus.JSONFormatter{})
	}
	d.setup.Store(s)
}

// reload reports whether the configuration was replaced. Sweeps that have begun
// keep the old one.
func (d *Daemon) reload() bool {
	s, err := d.read()
	if old := d.setup.Load(); err == nil && (s.Home != old.Home || s.Config.Listen != old.Config.Listen) {
		err = errors.New("home and listen change only with a restart")
	}
	if err != nil {
		d.metrics.configOK.Set(0)
		d.log.Errorf("keeping the old configuration: %v", err)
		return false
	}
	d.use(s)
	d.metrics.configOK.Set(1)
	d.log.Info("reloaded the configuration")
	return true
}

func (d *Daemon) publisher() site.Publisher {
	s := d.setup.Load()
	return site.Publisher{History: d.history, Home: s.Home, Published: s.Published}
}

func (d *Daemon) statuses(ctx context.Context) ([]site.Status, error) {
	return d.publisher().Statuses(ctx, d.setup.Load().Config, "")
}

package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"switchpoint/internal/testbed"
	"switchpoint/store"
)

// A server is a running daemon.
type server struct {
	*user
	*process
	address string
}

// serve starts a daemon, and waits as systemd would until it is ready.
func (u *user) serve() server {
	u.Helper()
	socket := fmt.Sprint("@switchpoint-test-", os.Getpid(), time.Now().UnixNano())
	notices, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: socket})
	if err != nil {
		u.Fatal(err)
	}
	defer notices.Close()
	s := server{user: u, process: u.start(u.command("env", "NOTIFY_SOCKET="+socket, program, "daemon", "--listen", "127.0.0.1:0", "--log-format", "json"))}
	notice := make([]byte, 7)
	if err := notices.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		u.Fatal(err)
	} else if _, err := notices.Read(notice); string(notice) != "READY=1" {
		u.Fatalf("the daemon said %q: %v", notice, err)
	}
	s.awaitLog(`"address":`)
	s.address = regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(s.stderr.String())[1]
	return s
}

func (s server) awaitLog(text string) {
	s.Helper()
	s.eventually("the log says "+text, func() bool { return strings.Contains(s.stderr.String(), text) })
}

func (s server) reload(config, want string) {
	s.Helper()
	s.configure(config)
	before := strings.Count(s.stderr.String(), want)
	if err := s.Process.Signal(syscall.SIGHUP); err != nil {
		s.Fatal(err)
	}
	s.eventually("the log says "+want, func() bool { return strings.Count(s.stderr.String(), want) > before })
}

// ask makes a request that must get a status, and returns the body.
func (s server) ask(status int, method, path, token, body string) string {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	var problem struct{ Error string }
	if err != nil || response.StatusCode != status || status >= 400 && (json.Unmarshal(text, &problem) != nil || problem.Error == "") {
		s.Errorf("%s %s: got %s, want %d: %s %v", method, path, response.Status, status, text, err)
	}
	return string(text)
}

func (s server) get(status int, path string) string {
	s.Helper()
	return s.ask(status, "GET", path, "", "")
}

func TestTheDaemonServesWhatEnvWould(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	u.publish(switchingResult(3, "tree"))
	s := u.serve()
	s.get(200, "/healthz")
	if got, want := s.get(200, "/v1/env?ranks=3&safety=fast&format=sh"), u.expect(0, u.switchpoint("env", "--ranks", "3", "--safety", "fast")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := s.get(200, "/v1/env?partition=gpu"); !strings.Contains(got, `"set":[]`) || !strings.Contains(got, "has no tuning") {
		t.Error(got)
	}
	u.publishAs("later", switchingResult(3, "bruck"))
	if got := s.get(200, "/v1/env"); !strings.Contains(got, `"tuning":"later"`) {
		t.Error(got)
	}
	for path, status := range map[string]int{
		"/v1/env?ranks=99&require": 404, "/v1/env?ranks=many": 400, "/v1/env?safety=none": 400, "/v1/env?format=cobol": 400,
		"/v1/sweeps?limit=-1": 400, "/v2": 404, "/v1/files/local": 404, "/v1/files/..%2Fhistory.db": 404,
	} {
		s.get(status, path)
	}
	s.ask(405, "DELETE", "/v1/sweeps", "", "")

	// A client that cannot see the published directory gets copies.
	testbed.NeedRoot(t)
	if got := u.expect(0, u.command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs none "$SWITCHPOINT_HOME"
		eval "$(switchpoint env --server "$0" --safety fast --require)"; cat "$OMPI_MCA_coll_tuned_dynamic_rules_filename"`, "http://"+s.address)); !strings.Contains(got, "# bruck") {
		t.Error(got)
	}
	u.expectError(1, u.command(program, "daemon", "--listen", "127.0.0.1:0"), "another daemon")
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	u.expect(0, s.process)
	u.expectError(0, u.switchpoint("env", "--server", "http://"+s.address), "does not answer")
}

func TestSpendingNeedsAToken(t *testing.T) {
	u := newUser(t, testbed.OpenMPI4(t))
	const partition = "[partitions.local]\nschedule = 'never'\ncollectives = 'barrier'\nranks = 2\nbudget = '10s'\n"
	const body = `{"partition": "local"}`
	u.configure(partition)
	s := u.serve()
	s.ask(403, "POST", "/v1/sweeps", "", body)
	token := u.write("token", "secret\r\n")
	s.reload("token_file = 'token'\n"+partition, "chmod 600")
	if err := os.Chmod(token, 0o600); err != nil {
		t.Fatal(err)
	}
	s.reload("token_file = 'token'\n"+partition, "reloaded")
	s.reload("budgte = 1", "keeping the old configuration")
	s.ask(401, "POST", "/v1/sweeps", "guess", body)

	// The answer comes although the body never does.
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.address)
	if err != nil || connection.SetDeadline(time.Now().Add(8*time.Second)) != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	fmt.Fprint(connection, "POST /v1/sweeps HTTP/1.1\r\nHost: h\r\nContent-Length: 100\r\n\r\n")
	if line, err := bufio.NewReader(connection).ReadString('\n'); !strings.Contains(line, "401") {
		t.Error(line, err)
	}

	for _, bad := range []string{`{"partition": "gpu"}`, `{"partition": "local", "library": "x"}`, `{"partition": "local", "mpirun": "/bin/sh"}`, body + body, ""} {
		s.ask(400, "POST", "/v1/sweeps", "secret", bad)
	}
	s.ask(413, "POST", "/v1/sweeps", "secret", strings.Repeat(" ", 5000)+body)
	s.ask(202, "POST", "/v1/sweeps", "secret", body)
	s.ask(409, "POST", "/v1/sweeps", "secret", body)
	s.awaitLog(`"msg":"finished"`)
	var sweeps []store.Sweep
	if err := json.Unmarshal([]byte(s.get(200, "/v1/sweeps")), &sweeps); err != nil || len(sweeps) != 1 || !finished(sweeps[0]) {
		t.Errorf("%+v, %v", sweeps, err)
	}

	metrics, promtool := s.get(200, "/metrics"), testbed.Installed(t, "prometheus/usr/bin/promtool")
	u.expect(0, u.command("sh", "-c", `"$0" check metrics <"$1"`, promtool, u.write("metrics", metrics)))
	u.expect(0, u.command(promtool, "test", "rules", filepath.Join("testdata", "alerts.yml")))
	for _, name := range regexp.MustCompile(`switchpoint_\w+`).FindAllString(u.shipped("configs/alerts.yml"), -1) {
		if !strings.Contains(metrics, "\n"+name) {
			t.Errorf("an alert needs %s, which is not among:\n%s", name, metrics)
		}
	}
	if !regexp.MustCompile(`switchpoint_config_ok 0(?s:.*)state="current"} 1`).MatchString(metrics) {
		t.Error(metrics)
	}
}

func TestAChangedLibraryIsSweptAtTheNextChance(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.OpenMPI4(t))
	etc := u.TempDir()
	u.env = append(u.env, "OPAL_SYSCONFDIR="+etc)
	const config = "[partitions.local]\nschedule = '@yearly'\ncollectives = 'barrier'\nranks = 2\nbudget = '8s'\n"
	u.configure(config)
	s := u.serve()
	first := u.awaitSweep("the new partition is swept", finished)
	s.reload(config, "reloaded")
	if err := os.WriteFile(filepath.Join(etc, "openmpi-mca-params.conf"), []byte("# changed\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	u.expectError(1, u.command(program, "status"), "not everything has a current tuning")
	s.reload(config, "its library has changed")
	second := u.awaitSweep("it is swept again", func(s store.Sweep) bool { return finished(s) && s.ID != first.ID })
	if second.Recheck || second.Library == first.Library || len(u.history()) != 2 {
		t.Errorf("%+v", u.history())
	}
	u.expect(0, u.command(program, "status"))
}

//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

const (
	// maxOutputLine is where a line of a service's output is cut in two.
	maxOutputLine = 64 << 10
	// unfinishedLine is how long a line may wait for its newline.
	unfinishedLine = 100 * time.Millisecond
	// drainTime is how long the last output of a dead process may take, when a child holds its pipes.
	drainTime = 200 * time.Millisecond
	// readyPoll is the interval between two tries of a service that is starting.
	readyPoll = 20 * time.Millisecond
	tailLines = 20
)

type service struct {
	*child
	// gone closes once the service's stop is in the log.
	gone chan struct{}

	mu   sync.Mutex
	tail []string
}

func (v *service) running() bool {
	select {
	case <-v.reaped:
		return false
	default:
		return true
	}
}

func (s *server) service(name string) *service {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.services[name]
}

// start starts a service unless it runs, and waits until it is ready.
func (s *server) start(ctx context.Context, spec wire.Service) error {
	if old := s.service(spec.Name); old != nil && !old.running() {
		<-old.gone
	}
	var watch astray
	if spec.Hasty {
		watch.earlier = proc.Sockets(true)
	}
	v, err := s.ensure(spec)
	if err != nil {
		return &wire.Failure{Key: "command", Message: fmt.Sprintf("%s did not start: %v", spec.Name, err)}
	}
	if spec.Port == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, spec.Timeout)
	defer cancel()
	var last error
	for {
		err := s.ready(ctx, spec)
		if exceeded := s.log.overrun(nil); exceeded != nil {
			return exceeded
		}
		if stale := s.ranStale(); stale != nil && (err == nil || !v.running()) {
			return stale
		}
		if !v.running() {
			<-v.gone
			return &wire.Failure{Key: "command",
				Message: fmt.Sprintf("%s %s before it was ready.%s %s",
					spec.Name, describeEnd(v.status), s.leftBehind(spec.Name), v.recentOutput())}
		}
		if err == nil {
			return nil
		}
		if spec.Hasty {
			if failure := watch.failure(spec, v, err); failure != nil {
				return failure
			}
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if pause(ctx, readyPoll) != nil {
			return &wire.Failure{Key: "ready",
				Message: fmt.Sprintf("%s was not ready within %s: %v. %s", spec.Name, spec.Timeout, last, v.recentOutput())}
		}
	}
}

func (s *server) ensure(spec wire.Service) (*service, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.services[spec.Name]; v != nil && v.running() {
		return v, nil
	}
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	readers, writers, err := s.pipes(2)
	if err != nil {
		closeAll(stdin)
		return nil, err
	}
	c, err := s.spawn(launch{owner: spec.Name, dir: s.path(spec.Dir), argv: spec.Argv, env: s.env(spec.Env, false),
		files: append([]*os.File{stdin}, writers...)})
	if err != nil {
		closeAll(readers...)
		return nil, err
	}
	v := &service{child: c, gone: make(chan struct{})}
	s.services[spec.Name] = v
	s.log.add(probe.Record{Kind: probe.KindStart, Service: spec.Name, PID: c.pid})
	var reading sync.WaitGroup
	for _, reader := range readers {
		reading.Go(func() { s.keepOutput(v, reader) })
	}
	go func() {
		<-c.reaped
		await(reading.Wait, drainTime)
		s.log.add(probe.Record{Kind: probe.KindStop, Service: spec.Name, PID: c.pid, Text: describeEnd(c.status)})
		close(v.gone)
	}()
	return v, nil
}

func (s *server) keepOutput(v *service, pipe *os.File) {
	defer closeAll(pipe)
	keep := byLine(maxOutputLine, func(line []byte) []byte {
		text := strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r")
		if s.watched.Load() {
			s.log.add(probe.Record{Kind: probe.KindOutput, Service: v.owner, Text: text})
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		v.tail = append(v.tail[max(0, len(v.tail)-tailLines+1):], text[:min(len(text), 500)])
		return nil
	})
	for buffer := make([]byte, 32<<10); ; {
		n, err := pipe.Read(buffer)
		switch keep(buffer[:n]); {
		case err == nil:
			_ = pipe.SetReadDeadline(time.Now().Add(unfinishedLine))
		case errors.Is(err, os.ErrDeadlineExceeded):
			keep(nil)
			_ = pipe.SetReadDeadline(time.Time{})
		default:
			keep(nil)
			return
		}
	}
}

func (v *service) recentOutput() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.tail) == 0 {
		return "It printed nothing."
	}
	return "Its last output:\n" + strings.Join(v.tail, "\n")
}

// lastOutput is empty while a service runs, and then says how it ended.
func (s *server) lastOutput(_ context.Context, name string) (string, error) {
	v := s.service(name)
	if v == nil || v.running() {
		return "", nil
	}
	<-v.gone
	return describeEnd(v.status) + ". " + v.recentOutput(), nil
}

func describeEnd(status unix.WaitStatus) string {
	if status.Signaled() {
		return "was killed by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with code %d", status.ExitStatus())
}

var readyClient = &http.Transport{DisableKeepAlives: true}

func (s *server) ready(ctx context.Context, spec wire.Service) error {
	if spec.Name == wire.Postgres { // Its port opens a moment before it takes clients.
		_, err := s.db.query(ctx, "select 1", nil)
		return err
	}
	addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(spec.Port))
	if spec.Ready == "" {
		conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+"/"+strings.TrimPrefix(spec.Ready, "/"), nil)
	if err != nil {
		return err
	}
	for name, value := range spec.Headers {
		request.Header.Set(name, value)
		if strings.EqualFold(name, "Host") {
			request.Host = value
		}
	}
	response, err := readyClient.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("GET %s got no answer (%w)", spec.Ready, err)
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return unready{spec.Ready, response.StatusCode}
	}
	return nil
}

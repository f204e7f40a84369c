//go:build linux

// Package server is the probe's long-running process. It supervises services, answers shims, serves
// the scripted model, and takes orders from thothcheck.
package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/platform/secret"
	"github.com/thothcheck/thothcheck/internal/probed/sandbox"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// firstContact is how long a probe waits for its lifeline.
const firstContact = 45 * time.Second

type server struct {
	boot wire.Boot
	// setup, user, target and the fields down to piDir are written once, before any program runs.
	setup  wire.Setup
	user   *syscall.Credential
	target wire.Target
	// real maps each shimmed program to its executable.
	real map[string]string
	// interpreters maps those that are not executed to what runs them.
	interpreters map[string]string
	// imposed are the variables that override a service's own.
	imposed map[string]string
	piDir   string
	// obeysPermissions is set when root's programs are started without the capability to write in spite of a file's mode.
	obeysPermissions bool
	// prepared is when the probe had made its last change to the target's files.
	prepared time.Time

	warming sync.Once
	// piProject is held while the settings of a project are changed.
	piProject sync.Mutex
	log       journal
	rules     rulebook
	children  family
	db        database
	dbRelay   dbRelay
	reads     reads
	forks     forks

	mu        sync.Mutex
	services  map[string]*service
	calls     map[int]*call
	snapshots []*snapshot
	spent     cost.Cost

	attached, detached atomic.Bool
	// watched is set on the target's probe. The others keep only the last lines of their services.
	watched atomic.Bool
	quit    context.CancelFunc
}

// Serve runs a probe from its boot file, until its lifeline closes or it is told to stop. It ends all
// its descendants before it returns.
func Serve(bootFile string) error {
	s := &server{services: map[string]*service{}, calls: map[int]*call{}, forks: forks{addresses: map[string]string{}},
		real: map[string]string{}, interpreters: map[string]string{}, imposed: map[string]string{}}
	var err error
	if s.boot, err = wire.ReadFile[wire.Boot](bootFile); err != nil {
		return err
	}
	if err := os.Remove(bootFile); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && os.Getpid() != 1 {
		return fmt.Errorf("cannot adopt orphans: %w", err)
	}
	// A probe mostly waits, and idle threads that spin cost more than its work.
	runtime.GOMAXPROCS(1)
	for from, to := range s.boot.Forwards {
		if err := forward(from, to); err != nil {
			return err
		}
	}
	control, err := listen(s.boot.Listen)
	if err != nil {
		return err
	}
	closeInherited()
	s.children.watch()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	ctx, s.quit = context.WithCancel(ctx)
	go serveHTTP(control, s.api())
	time.AfterFunc(firstContact, func() {
		if !s.attached.Load() {
			s.quit()
		}
	})
	<-ctx.Done()
	return s.shutdown()
}

// closeInherited closes what thothcheck's own caller left open, which the target has no business holding.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

func serveHTTP(listener net.Listener, handler http.Handler) {
	_ = (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener)
}

func (s *server) shutdown() error {
	s.children.close()
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	// Postgres gives its shared memory back only when it may leave by itself.
	if postgres := s.service(wire.Postgres); postgres != nil && postgres.running() {
		_ = unix.Kill(postgres.pid, unix.SIGQUIT)
		await(func() { <-postgres.gone }, 2*time.Second)
	}
	return s.killOwned(ctx, func(string) bool { return true })
}

// lifeline holds a request open, and ends the probe with it.
func (s *server) lifeline(w http.ResponseWriter, r *http.Request) {
	s.attached.Store(true)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
	if !s.detached.Load() {
		s.quit()
	}
}

// entrance is the file from which "probe exec" runs a command in a kept stack.
type entrance struct {
	Dir  string
	Env  map[string]string
	User *syscall.Credential
}

// detach lets the probe outlive its lifeline, and returns the command that enters the stack.
func (s *server) detach(context.Context) ([]string, error) {
	path := filepath.Join(s.boot.Dir, "entry.json")
	if err := wire.WriteFile(path, entrance{s.setup.Root, s.commandEnv(nil), s.user}); err != nil {
		return nil, err
	}
	s.detached.Store(true)
	return []string{s.executable(), "exec", path}, nil
}

// keepLog sends the services' output to a file or, with no path, to the probe's own output, which an engine keeps.
// It hides the secrets, and whatever looks like a credential.
func (s *server) keepLog(_ context.Context, path string, secrets []string) (err error) {
	file := os.Stdout
	if path != "" {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err == nil {
		var known secret.Known
		known.Add(secrets...)
		s.log.echoTo(func(line string) { _, _ = fmt.Fprintln(file, known.Redact(line)) })
	}
	return err
}

// Enter becomes a command that runs in a kept stack, with its user, folder and environment.
func Enter(entryFile string, argv []string) error {
	entry, err := wire.ReadFile[entrance](entryFile)
	if err != nil {
		return err
	}
	runtime.LockOSThread() // Capabilities belong to a thread.
	if err := sandbox.DropPrivileges(); err != nil {
		return err
	}
	if user := entry.User; user != nil {
		var groups []int
		for _, group := range user.Groups {
			groups = append(groups, int(group))
		}
		if err := cmp.Or(syscall.Setgroups(groups), syscall.Setgid(int(user.Gid)), syscall.Setuid(int(user.Uid))); err != nil {
			return err
		}
	}
	if err := os.Chdir(entry.Dir); err != nil {
		return err
	}
	path, err := lookPath(argv[0], entry.Env["PATH"], entry.Dir)
	if err != nil {
		return err
	}
	return syscall.Exec(path, argv, environ(entry.Env))
}

func (s *server) executable() string { return filepath.Join(s.boot.Dir, "probe") }

// await waits for wait to return, but no longer than the limit.
func await(wait func(), limit time.Duration) {
	ctx, done := context.WithTimeout(context.Background(), limit)
	go func() { wait(); done() }()
	<-ctx.Done()
}

// pause waits between two polls.
func pause(ctx context.Context, interval time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(interval):
		return nil
	}
}

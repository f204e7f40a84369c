// Package stacktest is what the tests of the probe and the drivers share: a toy target, and ways to drive it.
package stacktest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// patience is how long a test waits for what must happen.
const patience = time.Minute

// Must stops the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write fills a folder with executable files.
func Write(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// toyVariable names a toy that is built already, for a user who cannot run Go here.
const toyVariable = "STACKTEST_TOY"

// ShareToy builds the toy in dir, and returns the line of the environment that has another user's tests take it from there.
func ShareToy(t testing.TB, dir string) string {
	t.Helper()
	Must(t, buildToy(dir))
	return toyVariable + "=" + filepath.Join(dir, "toy")
}

func buildToy(dir string) error {
	if built := os.Getenv(toyVariable); built != "" {
		return copyProgram(built, filepath.Join(dir, "toy"))
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, "toy"),
		"github.com/thothcheck/thothcheck/internal/dev/stacktest/toy")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the toy: %w\n%s", err, output)
	}
	return nil
}

func copyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

// Checkout writes the files and a static Linux build of the toy to dir, and loads its thothcheck.yaml.
func Checkout(dir string, files map[string]string) (*profile.Profile, error) {
	if err := Write(dir, files); err != nil {
		return nil, err
	}
	if err := buildToy(dir); err != nil {
		return nil, err
	}
	return profile.Load(filepath.Join(dir, "thothcheck.yaml"))
}

// NeedLinux skips a test of the local driver on another system.
func NeedLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the local driver runs only on Linux")
	}
}

// Open opens a site for the length of a test.
func Open(t testing.TB, p *profile.Profile, options stack.Options) *stack.Site {
	t.Helper()
	if options.Driver == "local" {
		NeedLinux(t)
	}
	site, err := stack.Open(t.Context(), p, options)
	Must(t, err)
	t.Cleanup(func() { Must(t, site.Close()) })
	return site
}

// Toy is a stack whose backend is the toy.
type Toy struct {
	*stack.Stack
	t testing.TB
}

// Start gives a test a stack of its own, with the backend up.
func Start(t testing.TB, site *stack.Site) Toy {
	t.Helper()
	st, err := site.NewStack(t.Context(), "files")
	Must(t, err)
	t.Cleanup(func() { Must(t, st.Close()) })
	Must(t, st.Start(t.Context(), "backend"))
	return Toy{st, t}
}

// Ended is how a child of the backend ended.
type Ended struct {
	probe.Output
	PID int
}

// Try has the backend run a command. Route is "/run", or "/run?scrub" for an empty environment.
func (toy Toy) Try(ctx context.Context, route string, argv ...string) (ended Ended, err error) {
	body, _ := json.Marshal(argv)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, toy.URL("backend")+route, bytes.NewReader(body))
	if err != nil {
		return ended, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ended, err
	}
	defer func() { _ = response.Body.Close() }()
	body, _ = io.ReadAll(response.Body)
	if json.Unmarshal(body, &ended) != nil {
		return ended, fmt.Errorf("the toy answered %s: %s", response.Status, body)
	}
	return ended, nil
}

// Spawn has the backend run a command to its end.
func (toy Toy) Spawn(argv ...string) Ended {
	toy.t.Helper()
	ctx, cancel := context.WithTimeout(toy.t.Context(), patience)
	defer cancel()
	ended, err := toy.Try(ctx, "/run", argv...)
	Must(toy.t, err)
	return ended
}

// Background has the backend start a command. The channel gives a zero Ended if the backend goes first.
func (toy Toy) Background(argv ...string) <-chan Ended {
	done := make(chan Ended, 1)
	go func() {
		ended, _ := toy.Try(toy.t.Context(), "/run", argv...)
		done <- ended
	}()
	return done
}

// Await returns the first record of that kind for which matches, if given, holds.
func (toy Toy) Await(kind string, matches func(probe.Record) bool) probe.Record {
	toy.t.Helper()
	var seen []probe.Record
	for after := 0; ; {
		records, err := toy.Probe.Records(toy.t.Context(), after, patience)
		Must(toy.t, err)
		if len(records) == 0 {
			toy.t.Fatalf("no matching %s record among %+v", kind, seen)
		}
		for _, record := range records {
			if record.Kind == kind && (matches == nil || matches(record)) {
				return record
			}
			after, seen = record.Seq, append(seen, record)
		}
	}
}

// Eventually waits for a condition that nothing announces.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

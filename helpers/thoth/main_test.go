package thoth_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// TestMain doubles as a small backend. Its tht is the shell.
func TestMain(m *testing.M) {
	port := os.Getenv("BACKEND_PORT")
	if port == "" {
		os.Exit(m.Run())
	}
	http.HandleFunc("/ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/freeze", func(http.ResponseWriter, *http.Request) {
		time.AfterFunc(50*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) })
	})
	http.HandleFunc("/exit", func(http.ResponseWriter, *http.Request) { os.Exit(1) })
	http.HandleFunc("/save", func(w http.ResponseWriter, _ *http.Request) {
		if exec.Command("tht", "-c", `echo saved > "$DATA/note"`).Run() != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	// Each stream has the event after the client's cursor, and ends. The third is refused.
	http.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		seen, _ := strconv.Atoi(r.Header.Get("Last-Event-ID"))
		if seen == 2 {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "id: %d\ndata: event\n\n", seen+1)
	})
	panic(http.ListenAndServe("127.0.0.1:"+port, nil))
}

const smallProfile = `
stack:
  command: [%q]
  ready: /ready
  env: {BACKEND_PORT: "{{port}}", DATA: "{{data}}"}
  shims: {pi: {path: /bin/true}, tht: {path: /bin/sh}}
timeouts: {step: 3s, settle: 2s}
operations:
  save_setting: {http: POST /save}
  events: {http: GET /events}
`

func newPool(t *testing.T, backend string) *pool.Pool {
	stacktest.NeedLinux(t)
	dir := t.TempDir()
	stacktest.Must(t, stacktest.Write(dir, map[string]string{"p.yaml": fmt.Sprintf(smallProfile, backend)}))
	p, err := profile.Load(filepath.Join(dir, "p.yaml"))
	stacktest.Must(t, err)
	return pool.New(stacktest.Open(t, p, stack.Options{Driver: "local"}), p)
}

func self(t *testing.T) string {
	path, err := os.Executable()
	stacktest.Must(t, err)
	return path
}

// judge runs a check's body on a live stack.
func judge(t *testing.T, apps *pool.Pool, body func(context.Context, *thoth.App)) verdict.Result {
	suite, app := spec.NewSuite("test", spec.Define(spec.About{ID: "1"}, nil, spec.Required("check", "title", body))), thoth.NewApp(apps.Lease("files"), 1)
	result, _ := suite.Rehearse(t.Context(), "test.1/check", app)
	result.Evidence = app.Trail.Evidence()
	return result
}

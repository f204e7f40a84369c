package pool_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// TestMain doubles as the backend, which can be asked to stand still.
func TestMain(m *testing.M) {
	port := os.Getenv("BACKEND_PORT")
	if port == "" {
		os.Exit(m.Run())
	}
	http.HandleFunc("/ready", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/freeze", func(http.ResponseWriter, *http.Request) {
		time.AfterFunc(50*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) })
	})
	panic(http.ListenAndServe("127.0.0.1:"+port, nil))
}

// onFiles keeps its sessions in files, whichever storage it is told to use.
const onFiles = `
stack:
  command: [%q]
  ready: /ready
  env: {BACKEND_PORT: "{{port}}"}
  shims: {pi: {path: %[1]q}}
timeouts: {step: 3s}
operations:
  create_session: {file: "{{data}}/session", write: "{{question}}"}
recipes:
  write: {file: "{{data}}/note", write: here}
  read: {file: "{{data}}/note"}
`

func open(t *testing.T, backend string) (*stack.Site, *profile.Profile) {
	if runtime.GOOS != "linux" {
		t.Skip("the local driver needs Linux")
	}
	dir := t.TempDir()
	stacktest.Must(t, stacktest.Write(dir, map[string]string{"p.yaml": fmt.Sprintf(onFiles, backend)}))
	p, err := profile.Load(filepath.Join(dir, "p.yaml"))
	stacktest.Must(t, err)
	return stacktest.Open(t, p, stack.Options{Driver: "local"}), p
}

func self(t *testing.T) string {
	path, err := os.Executable()
	stacktest.Must(t, err)
	return path
}

func TestPool(t *testing.T) {
	stacks, ctx := pool.New(open(t, self(t))), t.Context()
	// check runs one recipe on a lease of its own, and tells on which stack.
	check := func(t *testing.T, recipe string, passed bool, during func(*pool.Lease)) (ok bool, on *stack.Stack) {
		lease := stacks.Lease("files")
		stacktest.Must(t, lease.Boot(ctx))
		reply, err := lease.Run(ctx, binding.Call{Operation: recipe})
		stacktest.Must(t, err)
		during(lease)
		lease.Close()
		stacktest.Must(t, lease.Release(ctx, passed))
		return reply.OK, lease.Stack
	}
	nothing := func(*pool.Lease) {}
	t.Run("the next check gets the same stack, rewound", func(t *testing.T) {
		_, first := check(t, "write", true, nothing)
		found, second := check(t, "read", true, nothing)
		NewWithT(t).Expect([]bool{found, first == second}).To(Equal([]bool{false, true}))
	})
	t.Run("a stack that a failed check may have harmed is replaced", func(t *testing.T) {
		_, first := check(t, "write", false, (*pool.Lease).Distrust)
		_, second := check(t, "read", true, nothing)
		NewWithT(t).Expect(second).NotTo(BeIdenticalTo(first))
	})
	t.Run("a stack that is not on its storage is refused", func(t *testing.T) {
		g, lease := NewWithT(t), stacks.Lease("postgres")
		defer lease.Close()
		err := lease.Boot(ctx)
		g.Expect(err).To(And(HaveField("Key", "stack.storage.postgres"), MatchError(ContainSubstring(`in no table, and in the files ["session"]`))))
		g.Expect(stacks.Broken("postgres")).To(Equal(err))
		g.Expect(stacks.Broken("files")).To(Succeed())
	})
}

// judge runs a check's body on a live stack.
func judge(t *testing.T, apps *thoth.Pool, body func(context.Context, *thoth.App)) verdict.Result {
	suite := spec.NewSuite("test", spec.Define(spec.About{ID: "1"}, nil, spec.Required("check", "title", body)))
	result, _ := suite.Rehearse(t.Context(), "test.1/check", apps.App("files", 1))
	return result
}

func TestABackendThatExitsIsTheStacksFault(t *testing.T) {
	result := judge(t, thoth.NewPool(open(t, "/bin/false")), nil)
	NewWithT(t).Expect(result).To(And(HaveField("Status", verdict.Inconclusive), HaveField("Obstacle", verdict.InStack)))
}

func TestNothingPassesOnWhatWasNotSeen(t *testing.T) {
	apps := thoth.NewPool(open(t, self(t)))
	holds := func() { spec.Then("it holds", func() { Expect(1).To(Equal(1)) }) }
	beside := func(ctx context.Context, app *thoth.App, verbs func()) *thoth.Pending {
		return app.Meanwhile(ctx, func(context.Context) thoth.Reply { verbs(); return thoth.Reply{} })
	}
	breaks := func() { Expect(1).To(Equal(2), spec.Observed("it is one")) }
	for name, c := range map[string]struct {
		body   func(context.Context, *thoth.App)
		status verdict.Status
		says   string
	}{
		"a quiet window on a live backend": {func(ctx context.Context, app *thoth.App) { app.Quiet(ctx, 0); holds() }, verdict.Pass, ""},
		"a quiet window on a frozen backend": {func(ctx context.Context, app *thoth.App) {
			app.Get(ctx, "backend", "/freeze")
			app.Quiet(ctx, time.Second)
			holds()
		}, verdict.Inconclusive, "the backend answered nothing"},
		"an expectation that fails beside the check": {func(ctx context.Context, app *thoth.App) {
			beside(ctx, app, breaks).Reply(ctx)
			holds()
		}, verdict.Inconclusive, "it is one"},
		"one whose reply nobody asks for": {func(ctx context.Context, app *thoth.App) {
			beside(ctx, app, breaks)
			holds()
		}, verdict.Inconclusive, "it is one"},
		"a Then that fails beside the check": {func(ctx context.Context, app *thoth.App) {
			beside(ctx, app, func() { spec.Then("it is two", breaks) }).Reply(ctx)
		}, verdict.Fail, "it is one"},
	} {
		if got := judge(t, apps, c.body); got.Status != c.status || !strings.Contains(got.Reason+got.Observed, c.says) {
			t.Errorf("%s: got %s: %s%s", name, got.Status, got.Reason, got.Observed)
		}
	}
}

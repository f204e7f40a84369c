package pool_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// TestMain doubles as the backend.
func TestMain(m *testing.M) {
	port := os.Getenv("BACKEND_PORT")
	if port == "" {
		os.Exit(m.Run())
	}
	http.HandleFunc("/ready", func(http.ResponseWriter, *http.Request) {})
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

func TestASeedThatCreatesARoleWorksInEveryStack(t *testing.T) {
	site, p := open(t, self(t))
	p.Operations["seed"] = profile.Operation{Step: profile.Step{SQL: "create role reader; create table t (); grant select on t to reader"}}
	for range 2 {
		lease := pool.New(site, p).Lease("files")
		t.Cleanup(lease.Close)
		stacktest.Must(t, lease.Boot(t.Context()))
		NewWithT(t).Expect(lease.Stack.Probe.SQL(t.Context(), "select has_table_privilege('reader', 't', 'select') as may")).
			To(ConsistOf(HaveKeyWithValue("may", true)))
	}
}

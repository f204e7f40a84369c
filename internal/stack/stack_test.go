package stack_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

var must = stacktest.Must

// toy is a target for either driver. Its image has no C library, no shell, and no name for its user.
func toy(t *testing.T) *profile.Profile {
	p, err := stacktest.Checkout(t.TempDir(), map[string]string{
		".env": "REAL=1", "deep/.env.production": "REAL=1", ".git/config": "real", "workspaces/real.yaml": "real", "kept.txt": "kept",
		"Dockerfile": "FROM scratch\nCOPY . /app\nWORKDIR /app\nUSER 1234:1234\nENTRYPOINT [\"/app/toy\"]\n",
		"thothcheck.yaml": `
name: toy
checkout: .
headers: {X-Key: "{{values.key}}"}
values: {key: "key-{{storage}}"}
stack:
  dockerfile: Dockerfile
  command: ["{{root}}/toy"]
  ready: /health
  env: {PORT: "{{port}}", KEY: "{{values.key}}", SIDECAR: "{{services.sidecar.url}}"}
  hide: [workspaces/*]
  storage:
    files: {files: {"workspaces/{{storage}}.yaml": "{{db.name}}"}}
  shims: {tht: {path: toy}, pi: {path: toy}}
services:
  sidecar: {command: [./toy]}
  replay: {command: [./toy], ready: /health}
`})
	must(t, err)
	return p
}

func get(url string, into any) error {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into)
}

func answers(url string) bool { return get(url+"/env", new([]string)) == nil }

func keyOf(err error) string {
	if failure := new(stack.Error); errors.As(err, &failure) {
		return failure.Key
	}
	return "not a *stack.Error"
}

func TestDriver(t *testing.T) {
	t.Setenv("HOST_SECRET", "of the user")
	p := toy(t)
	var notes []string
	site := stacktest.Open(t, p, stack.Options{Driver: driver(), Note: func(note string) { notes = append(notes, note) }})
	st := stacktest.Start(t, site)
	attach := func(change func(*profile.Stack)) *stack.Site {
		changed := *p
		change(&changed.Stack)
		attached, err := stack.Attach(site.Handle(), &changed)
		must(t, err)
		return attached
	}

	t.Run("the target gets the profile and nothing else", func(t *testing.T) {
		g := NewWithT(t)
		var env []string
		must(t, get(st.URL("backend")+"/env", &env))
		g.Expect(env).To(ContainElements("KEY=key-files", "PGSSLMODE=disable", HavePrefix("SIDECAR=http://127.0.0.1:")))
		for _, secret := range append(site.Secrets(), "of the user") {
			g.Expect(strings.Join(env, "\n")).NotTo(ContainSubstring(secret))
		}
		for _, name := range []string{".env", "deep/.env.production", ".git/config", "workspaces/real.yaml"} {
			g.Expect(st.Probe.ReadFile(t.Context(), name)).Error().To(MatchError(fs.ErrNotExist), name)
			g.Expect(filepath.Join(p.Checkout, name)).To(BeARegularFile())
		}
		g.Expect(st.Probe.ReadFile(t.Context(), "kept.txt")).To(BeEquivalentTo("kept"))
		g.Expect(st.Probe.ReadFile(t.Context(), "workspaces/files.yaml")).To(HavePrefix("stack_"))
		g.Expect(st.Spawn("tht", "a", "b").Stdout).To(HaveSuffix("args=a,b\n"))
	})

	t.Run("the probe needs its token", func(t *testing.T) {
		_, err := probe.NewClient(st.ProbeAddr(), "wrong").Processes(t.Context())
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("refused the token")))
	})

	t.Run("a restart keeps the address", func(t *testing.T) {
		g, url := NewWithT(t), st.URL("backend")
		g.Expect(url).To(HavePrefix("http://127.0.0.1:"))
		g.Expect(answers(st.URL("replay"))).To(BeFalse())
		must(t, st.Start(t.Context(), "replay"))
		must(t, st.Probe.Kill(t.Context(), "backend"))
		g.Expect([]bool{answers(url), answers(st.URL("replay"))}).To(Equal([]bool{false, true}))
		must(t, st.Start(t.Context(), "backend"))
		must(t, st.Start(t.Context(), "backend"))
		g.Expect(answers(url)).To(BeTrue())
		must(t, st.Probe.Reset(t.Context()))
		g.Expect(st.Probe.Processes(t.Context())).To(HaveExactElements(HaveField("Service", "sidecar")))
	})

	t.Run("the network is cut", func(t *testing.T) {
		g := NewWithT(t)
		cutOff, _, err := st.Isolation(t.Context())
		must(t, err)
		g.Expect(cutOff).To(BeTrue())
		g.Expect(notes).NotTo(ContainElement(ContainSubstring("The network is open")))
		g.Expect(site.Image() != "").To(Equal(driver() == "docker"))
	})

	t.Run("stacks share no data", func(t *testing.T) {
		g := NewWithT(t)
		_, err := st.Probe.SQL(t.Context(), "create table mine ()")
		must(t, err)
		other := stacktest.Start(t, site)
		g.Expect(other.Probe.SQL(t.Context(), "select from mine")).Error().To(MatchError(ContainSubstring("does not exist")))
		must(t, other.Close())
		g.Expect([]bool{answers(other.URL("sidecar")), answers(st.URL("sidecar"))}).To(Equal([]bool{false, true}))
	})

	t.Run("the database knows accents, and takes an untrusted extension", func(t *testing.T) {
		g := NewWithT(t)
		const query = `create extension bloom;
			select 'città' ilike 'CITTÀ' as folds, datcollate, rolsuper from pg_database, pg_roles
			where datname = current_database() and rolname = current_user`
		g.Expect(st.Probe.SQL(t.Context(), query)).To(ConsistOf(map[string]any{"folds": true, "datcollate": "C.UTF-8", "rolsuper": false}))
		g.Expect(st.Probe.SQL(t.Context(), "create extension dblink")).Error().To(MatchError(ContainSubstring("reaches outside")))
		g.Expect(st.Probe.SQL(t.Context(), "select pg_read_file('PG_VERSION')")).Error().
			To(MatchError(ContainSubstring("permission denied")))
	})

	t.Run("a stack apart has roles of its own", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(site.HasTargetsRoles(t.Context())).To(BeFalse())
		g.Expect(st.Probe.SQL(t.Context(), "create role reader")).Error().To(Succeed())
		g.Expect(site.HasTargetsRoles(t.Context())).To(BeTrue())
		apart, err := site.NewStackApart(t.Context(), "files")
		must(t, err)
		g.Expect(apart.Probe.SQL(t.Context(), "create role reader")).Error().To(Succeed())
		must(t, apart.Close())
	})

	t.Run("a backend that does not come up is explained", func(t *testing.T) {
		g := NewWithT(t)
		broken, err := attach(func(s *profile.Stack) { s.Command = []string{"./toy", "last-words"} }).NewStack(t.Context(), "files")
		must(t, err)
		defer broken.Close()
		err = broken.Start(t.Context(), "backend")
		g.Expect(err).To(MatchError(And(ContainSubstring("exited with code 0"), ContainSubstring("args=last-words"))))
		g.Expect(keyOf(err)).To(Equal("stack.command"))

		_, err = attach(func(s *profile.Stack) { s.Shims = map[string]profile.Shim{"tht": {Path: "missing"}} }).NewStack(t.Context(), "files")
		g.Expect(keyOf(err)).To(Equal("stack.shims.tht"))
	})
}

func TestUnsuitedProfiles(t *testing.T) {
	stacktest.NeedLinux(t)
	for name, c := range map[string]struct{ driver, text, want string }{
		"no image":        {"docker", "stack: {command: [x]}", "needs stack.image or stack.dockerfile"},
		"no command":      {"local", "stack: {image: x}", "needs stack.command"},
		"a sidecar image": {"auto", "stack: {command: [x]}\nservices: {cache: {image: x}}", "image of service cache"},
		"a built sidecar": {"auto", "stack: {command: [x]}\nservices: {web: {dockerfile: x}}", "cannot build service web"},
		"a bad pattern":   {"local", "stack: {command: [x], hide: [/etc/x]}", "relative path"},
		"no such driver":  {"podman", "stack: {command: [x]}", `no driver "podman"`},
	} {
		path := filepath.Join(t.TempDir(), "thothcheck.yaml")
		must(t, os.WriteFile(path, []byte(c.text), 0o644))
		p, err := profile.Load(path)
		must(t, err)
		_, err = stack.Open(t.Context(), p, stack.Options{Driver: c.driver})
		NewWithT(t).Expect(err).To(And(MatchError(stack.ErrUnsuited), MatchError(ContainSubstring(c.want))), name)
	}
}

//go:build e2e

package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// imageOf is a checkout with a backend and a hidden workspace file, whose Dockerfile has those lines.
func imageOf(t *testing.T, dockerfile string) *profile.Profile {
	p, err := stacktest.Checkout(t.TempDir(), map[string]string{
		"Dockerfile":   "FROM scratch\nCOPY toy /bin/toy\n" + dockerfile,
		"package.json": "{}", "backend/package.json": "{}", "backend/src/app.ts": "app",
		"harness/workflow.yaml": "phases", "harness/workspaces/real.yaml": "production",
		"thothcheck.yaml": `
stack:
  dockerfile: Dockerfile
  command: [/bin/toy]
  env: {PORT: "{{port}}"}
  hide: [harness/workspaces/*.yaml]
  shims: {tht: {path: /bin/toy}, pi: {path: /bin/toy}}
`})
	stacktest.Must(t, err)
	return p
}

func TestAWrongRootIsRefused(t *testing.T) {
	needEngine(t)
	for dockerfile, want := range map[string]string{
		"COPY . /app\nWORKDIR /app/backend":                      "in /app, not in /app/backend",
		"COPY . /srv/thoth":                                      "in /srv/thoth, not in /,",
		"COPY backend/src /app\nCOPY harness /tht\nWORKDIR /app": "/app in the image holds none of the checkout's files",
	} {
		_, err := stack.Open(t.Context(), imageOf(t, dockerfile), stack.Options{Driver: "docker"})
		g, failure := NewWithT(t), new(stack.Error)
		g.Expect(errors.As(err, &failure)).To(BeTrue(), dockerfile)
		g.Expect(failure).To(And(HaveField("Key", "stack.root"), MatchError(ContainSubstring(want))))
	}
}

func TestAnImageWithoutItsSourceHasItsRootProvedByThePatterns(t *testing.T) {
	needEngine(t)
	p := imageOf(t, "COPY . /app\nWORKDIR /app/backend")
	site := stacktest.Open(t, withRoot(p, "/app"), stack.Options{Driver: "docker"})
	p.Checkout, p.Stack.Dockerfile, p.Stack.Image = t.TempDir(), "", site.Image()
	_, err := stack.Open(t.Context(), p, stack.Options{Driver: "docker"})
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("set stack.root to /app")))
}

func withRoot(p *profile.Profile, root string) *profile.Profile {
	changed := *p
	changed.Stack.Root = root
	return &changed
}

func TestHiddenFilesAreGoneFromTheWholeImage(t *testing.T) {
	needEngine(t)
	g := NewWithT(t)
	p := imageOf(t, "COPY . /app\nCOPY harness /opt/tht\nCOPY backend/src/app.ts /etc/thoth/other.yaml\nWORKDIR /app")
	p.Stack.Hide = append(p.Stack.Hide, "mounted/*.yaml")
	stacktest.Must(t, os.Symlink("/etc/thoth", filepath.Join(p.Checkout, "mounted")))
	toy := stacktest.Start(t, stacktest.Open(t, p, stack.Options{Driver: "docker"}))
	for _, name := range []string{"harness/workspaces/real.yaml", "/opt/tht/workspaces/real.yaml", "/etc/thoth/other.yaml"} {
		g.Expect(toy.Probe.ReadFile(t.Context(), name)).Error().To(MatchError(fs.ErrNotExist), name)
	}
	g.Expect(toy.Probe.ReadFile(t.Context(), "/opt/tht/workflow.yaml")).To(BeEquivalentTo("phases"))
}

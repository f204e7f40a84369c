package stack_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// checkout writes the toy and the files to dir, with a profile whose stack section also has those lines.
func checkout(t testing.TB, dir, stackLines string, files map[string]string) *profile.Profile {
	must(t, stacktest.Write(dir, files))
	p, err := stacktest.Checkout(dir, map[string]string{
		"toy.yaml":        "stack: {command: [./toy], ready: /health, env: {PORT: '{{port}}'}, shims: {tht: {path: toy}, pi: {path: toy}}}",
		"thothcheck.yaml": "extends: toy.yaml\nstack:\n  port: 0\n  " + strings.ReplaceAll(stackLines, "\n", "\n  ")})
	must(t, err)
	return p
}

func link(t *testing.T, dir, name, target string) {
	must(t, os.Symlink(target, filepath.Join(dir, name)))
}

// contents describes everything under dir.
func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path) // A folder has none.
			all[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
		}
		return err
	}))
	return all
}

func TestHideFollowsLinksAndWarnsOfIdlePatterns(t *testing.T) {
	g, dir, notes := NewWithT(t), t.TempDir(), ""
	p := checkout(t, dir, "dockerfile: Dockerfile\nhide: [workspaces/*.yaml, '{{storage}}.key', wrokspaces/*]", map[string]string{
		"Dockerfile": "FROM scratch\nCOPY . /app\nWORKDIR /app\n", "config/real.yaml": "production", "config/kept": "kept", "postgres.key": "x"})
	link(t, dir, "workspaces", "config")
	st := stacktest.Start(t, stacktest.Open(t, p, stack.Options{Driver: driver(), Note: func(note string) { notes += note + "\n" }}))
	for _, name := range []string{"workspaces/real.yaml", "config/real.yaml"} {
		g.Expect(st.Probe.ReadFile(t.Context(), name)).Error().To(MatchError(fs.ErrNotExist), name)
	}
	g.Expect(st.Probe.ReadFile(t.Context(), "workspaces/kept")).To(BeEquivalentTo("kept"))
	g.Expect(notes).To(ContainSubstring(`thothcheck.yaml:5: the stack.hide pattern "wrokspaces/*" matches nothing`))
	g.Expect(strings.Count(notes, "matches nothing")).To(Equal(1), notes)
}

// The image has no chmod, so the test writes a read-only file. Its user is root, as is the local driver's when root runs the tests.
func TestEvenRootObeysPermissions(t *testing.T) {
	g, p := NewWithT(t), checkout(t, t.TempDir(), "dockerfile: Dockerfile", map[string]string{"Dockerfile": "FROM scratch\nCOPY . /app\nWORKDIR /app\n"})
	st := stacktest.Start(t, stacktest.Open(t, p, stack.Options{Driver: driver()}))
	must(t, st.Probe.WriteFile(t.Context(), "open", nil, 0o644))
	must(t, st.Probe.WriteFile(t.Context(), "closed", nil, 0o444))
	g.Expect(st.Probe.Writable(t.Context(), "open")).To(Succeed())
	g.Expect(st.Probe.Writable(t.Context(), "closed")).To(MatchError(ContainSubstring("cannot write")))
}

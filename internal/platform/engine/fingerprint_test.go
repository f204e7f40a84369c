package engine

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestFingerprintFollowsAllThatABuildCanSee(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	dockerfile, args, bases := "FROM a", map[string]string{"A": "1"}, []string{"sha256:1"}
	write := func(name, content string) func() {
		return func() {
			g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
			g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)).To(Succeed())
		}
	}
	app, last := filepath.Join(dir, "app"), ""
	for _, step := range []struct {
		what    string
		change  func()
		differs bool
	}{
		{"the first", write(".dockerignore", "logs\n!logs/keep\n"), true},
		{"a new file", write("app", "1"), true},
		{"the same content again", write("app", "1"), false},
		{"other content of the same size", write("app", "2"), true},
		{"a mode", func() { g.Expect(os.Chmod(app, 0o755)).To(Succeed()) }, true},
		{"a name", func() { g.Expect(os.Rename(app, app+"2")).To(Succeed()) }, true},
		{"a link", func() { g.Expect(os.Symlink("app2", app)).To(Succeed()) }, true},
		{"an ignored file", write("logs/today", "x"), false},
		{"a report", write("thothcheck-out/report.json", "x"), false},
		{"a file that is let back in", write("logs/keep", "x"), true},
		{"an ignore file of the Dockerfile's own", write("Dockerfile.dockerignore", "app2\n"), true},
		{"a file that only the other one ignores", write("logs/today", "y"), true},
		{"the Dockerfile", func() { dockerfile += "\nRUN b" }, true},
		{"an argument", func() { args["A"] = "2" }, true},
		{"a base image", func() { bases[0] = "sha256:2" }, true},
	} {
		step.change()
		sum, err := fingerprint(t.Context(), dir, IgnoreFile(dir, "Dockerfile"), dockerfile, args, bases)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(sum != last).To(Equal(step.differs), step.what)
		last = sum
	}
}

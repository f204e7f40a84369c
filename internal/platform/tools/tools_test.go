package tools_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

func TestFindNode(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	node := func(folder, version string) string {
		path := filepath.Join(dir, folder, "node")
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte("#!/bin/sh\necho "+version), 0o755)).To(Succeed())
		return path
	}
	t.Setenv("PATH", filepath.Join(dir, "path"))
	t.Setenv("THOTHCHECK_CACHE", dir)
	t.Setenv("THOTHCHECK_NODE", "")

	old := node("path", "v22.18.0")
	g.Expect(tools.Find("node")).Error().To(MatchError(ContainSubstring("thothcheck deps")))
	cached := node("node-22/bin", "v22.20.0")
	g.Expect(tools.Find("node")).To(Equal(cached))

	for _, wrong := range []string{old, filepath.Join(dir, "missing")} {
		t.Setenv("THOTHCHECK_NODE", wrong)
		g.Expect(tools.Find("node")).Error().To(MatchError(ContainSubstring("THOTHCHECK_NODE")), "a wrong setting never falls back")
	}
	t.Setenv("THOTHCHECK_NODE", "")
	recent := node("path", "v24.0.0")
	g.Expect(tools.Find("node")).To(Equal(recent))
}

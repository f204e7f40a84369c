package glob_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/platform/glob"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

func TestAPatternMeansTheSameEverywhere(t *testing.T) {
	g := NewWithT(t)
	root, err := filepath.EvalSymlinks(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	all := []string{"a/.dot.yaml", "a/b/c/deep.yaml", "a/b/mid.yaml", "a/notes.txt", "a/top.yaml", "root.yaml"}
	for _, name := range all {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(root, name), nil, 0o644)).To(Succeed())
	}
	g.Expect(os.Symlink(".", filepath.Join(root, "a/loop"))).To(Succeed())
	for pattern, want := range map[string]string{
		"a/*.yaml":          "a/.dot.yaml a/top.yaml",
		"a/**/*.yaml":       "a/.dot.yaml a/b/c/deep.yaml a/b/mid.yaml a/top.yaml",
		"./a/**.yaml":       "a/.dot.yaml a/b/c/deep.yaml a/b/mid.yaml a/top.yaml",
		"**/c/**/d??p.yaml": "a/b/c/deep.yaml",
		"a/b/**":            "a/b/c/deep.yaml a/b/mid.yaml",
		"[q-s]oot.yaml":     "root.yaml",
		"gone/*":            "",
	} {
		keep := func(fits func(name string) bool) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !fits(name) }), " ")
		}
		files, err := glob.Files(root, pattern)
		g.Expect(err).NotTo(HaveOccurred())
		found, err := hide.Find(t.Context(), root, []string{pattern})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.ReplaceAll(strings.Join(files, " "), root+"/", "")).To(Equal(want), "files of "+pattern)
		g.Expect(keep(func(name string) bool { return glob.Match(pattern, name) })).To(Equal(want), "matches of "+pattern)
		g.Expect(keep(func(name string) bool { return hide.Within(filepath.Join(root, name), found.Hidden...) })).To(Equal(want), pattern)
	}
	g.Expect(glob.Files(root, "a/[")).Error().To(HaveOccurred())
}

package tools

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLibexecIsFoundBesideAThothcheckOnPath(t *testing.T) {
	g := NewWithT(t)
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for _, folder := range []string{"team/bin", "links", "opt/bin", "opt/libexec/thothcheck"} {
		g.Expect(os.MkdirAll(filepath.Join(dir, folder), 0o755)).To(Succeed())
	}
	g.Expect(os.WriteFile(dir+"/team/bin/thothcheck", nil, 0o755)).To(Succeed())
	g.Expect(os.WriteFile(dir+"/opt/bin/thothcheck", nil, 0o755)).To(Succeed())
	g.Expect(os.Symlink("../opt/bin/thothcheck", dir+"/links/thothcheck")).To(Succeed())

	t.Setenv("PATH", dir+"/team/bin")
	g.Expect(firstLibexec(dir + "/absent")).To(BeEmpty())
	t.Setenv("PATH", dir+"/team/bin:"+dir+"/links")
	g.Expect(firstLibexec(dir + "/absent")).To(Equal(dir + "/opt/libexec/thothcheck"))
	g.Expect(firstLibexec(dir + "/team")).To(Equal(dir + "/team"))
}

func TestAMacIsToldOfHomebrew(t *testing.T) {
	for _, name := range []string{"chromium", "ruff", "node"} {
		NewWithT(t).Expect(known()[name].howToInstall("darwin")).To(HavePrefix("run `brew install "))
		NewWithT(t).Expect(known()[name].howToInstall("linux")).NotTo(ContainSubstring("brew"))
	}
}

package stack

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestACopyDoesNotRunAsTheUserWhoMadeIt(t *testing.T) {
	g, from, to := NewWithT(t), t.TempDir(), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(from, "program"), nil, 0o600)).To(Succeed())
	g.Expect(os.Chmod(filepath.Join(from, "program"), 0o750|os.ModeSetuid|os.ModeSetgid)).To(Succeed())
	g.Expect(CopyCheckout(t.Context(), from, to)).To(Succeed())
	g.Expect(os.Stat(filepath.Join(to, "program"))).To(HaveField("Mode()", os.FileMode(0o750)))
}

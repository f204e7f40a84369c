package stack_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

func TestInACopyNoPathLeadsBackToTheCheckout(t *testing.T) {
	dir, other := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	must(t, stacktest.Write(dir, map[string]string{"src/code": "present "}))
	must(t, os.Symlink(filepath.Join(dir, "src"), filepath.Join(dir, "absolute")))
	must(t, os.Symlink("src", filepath.Join(dir, "relative")))
	editable(t, dir)
	p := checkout(t, dir, "show: ["+dir+"/src]", nil)
	must(t, stack.CopyCheckout(t.Context(), dir, other))
	must(t, stacktest.Write(other, map[string]string{"src/code": "other ", "harness/tht.py": "print('other')"}))

	site, _ := openLocal(t, p.In(profile.Copy{Of: dir, At: other}))
	seen := shell(stacktest.Start(t, site), "cat src/code absolute/code relative/code "+dir+"/src/code; harness/.venv/bin/tht")
	NewWithT(t).Expect(seen.Stdout).To(Equal("other other other other other\n"))
}

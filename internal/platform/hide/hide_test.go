package hide

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// find makes the files and the "link -> target" entries, and searches the folder named root among them.
func find(t *testing.T, patterns []string, entries ...string) Found {
	g := NewWithT(t)
	top, err := filepath.EvalSymlinks(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		file := filepath.Join(top, name)
		g.Expect(os.MkdirAll(filepath.Dir(file), 0o755)).To(Succeed())
		if isLink {
			g.Expect(os.Symlink(target, file)).To(Succeed())
		} else {
			g.Expect(os.WriteFile(file, nil, 0o644)).To(Succeed())
		}
	}
	found, err := Find(t.Context(), filepath.Join(top, "root"), patterns)
	g.Expect(err).NotTo(HaveOccurred())
	for _, paths := range [][]string{found.Hidden, found.Linked} {
		for i := range paths {
			paths[i] = strings.TrimPrefix(paths[i], top+"/")
		}
	}
	return found
}

func TestFind(t *testing.T) {
	hidden := []string{"root/.env", "root/a/.env.local", "root/a/.git", "root/harness/workspaces/real.yaml", "root/secret.key", "root/a/b/secret.key"}
	found := find(t, []string{"./harness/workspaces/*.yaml", "**/secret.key", "vault/", "vault/*.pem", "typo/*", "**/typo"},
		append(hidden, "root/vault/a.pem", "root/.envrc", "root/a/env", "root/b/.env/bin/python", "root/other/harness/workspaces/real.yaml")...)
	g := NewWithT(t)
	g.Expect(found.Hidden).To(ConsistOf(append(hidden, "root/vault")))
	g.Expect([]bool{found.Matched["**/secret.key"], found.Matched["vault/*.pem"], found.Matched["typo/*"], found.Matched["**/typo"]}).
		To(Equal([]bool{true, true, false, false}))
}

func TestFindFollowsLinks(t *testing.T) {
	found := find(t, []string{"in/*.yaml", "out/*.yaml", "up/beside/*.key", "config.yaml", "self", "**/deep.key"},
		"root/in -> real", "root/real/a.yaml", "root/real/kept.txt",
		"root/out -> ../shared", "shared/b.yaml", "shared/.env", "shared/on -> ../further", "further/x/deep.key", "further/back -> ../root",
		"root/up -> ..", "beside/c.key", "beside/.env", "beside/deep.key.txt",
		"root/config.yaml -> ../secrets/real.yaml", "secrets/real.yaml",
		"root/self -> .", "root/loop -> loop", "root/.env -> /dev/null", "root/dangling -> nowhere")
	g := NewWithT(t)
	g.Expect(found.Hidden).To(ConsistOf("root/real/a.yaml", "shared/b.yaml", "shared/.env", "further/x/deep.key", "beside/c.key",
		"root/config.yaml", "secrets/real.yaml", "root/self", "root/.env"))
	g.Expect(found.Linked).To(ConsistOf("shared", "further"))
}

func TestCheck(t *testing.T) {
	for pattern, valid := range map[string]bool{"a/*": true, "**/b": true, "[": false, "/etc": false, "../x": false, "~/x": false, ".": false, "": false} {
		if err := Check([]string{pattern}); (err == nil) != valid {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}

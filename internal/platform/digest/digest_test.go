package digest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func keepAll(string, bool) bool { return false }

func TestLinksCountAsWhatTheyLeadTo(t *testing.T) {
	build := func(content string) map[string]string {
		dir, outside := t.TempDir(), t.TempDir()
		err := errors.Join(os.WriteFile(filepath.Join(outside, "server.js"), []byte(content), 0o644),
			os.Symlink(outside, filepath.Join(outside, "cycle")), os.Symlink(outside, filepath.Join(dir, "current")),
			os.Symlink(dir, filepath.Join(dir, "self")), os.Symlink("gone", filepath.Join(dir, "dangling")))
		digests, treeErr := Tree(t.Context(), dir, keepAll)
		if err != nil || treeErr != nil {
			t.Fatal(err, treeErr)
		}
		return digests
	}
	one, same, other := build("1"), build("1"), build("2")
	if !maps.Equal(one, same) || one["current/"] == other["current/"] {
		t.Errorf("%v, %v, %v", one, same, other)
	}
}

func BenchmarkTreeOf50000Files(b *testing.B) {
	dir, content := b.TempDir(), make([]byte, 4096)
	for i := range 50_000 {
		folder := filepath.Join(dir, "src", fmt.Sprint(i/100))
		if err := errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), content, 0o644)); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if _, err := Tree(b.Context(), dir, keepAll); err != nil {
			b.Fatal(err)
		}
	}
}

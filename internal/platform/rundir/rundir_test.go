package rundir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestChromiumsSocketFitsUnderAnyTemporaryFolder(t *testing.T) {
	base, err := os.MkdirTemp("/tmp", "")
	if err != nil || os.Chmod(base, 0o755) != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(base) }()
	for length := 1; length < 80; length++ {
		temp := filepath.Join(base, strings.Repeat("x", length))
		if err := os.Mkdir(temp, 0o755); err != nil {
			t.Fatal(err)
		}
		t.Setenv("TMPDIR", temp)
		dir, remove, err := Scratch()
		if err != nil {
			t.Fatal(err)
		}
		remove()
		if socket := dir + "/.org.chromium.Chromium.XXXXXX/SingletonSocket"; len(socket) > 107 {
			t.Fatalf("%s is too long", socket)
		}
	}
}

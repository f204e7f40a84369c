package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

func TestABrowserThatDoesNotStartIsPassedOver(t *testing.T) {
	// The first on PATH stops as Ubuntu 24.04's does. This machine's own comes after it, under a later name.
	dir := t.TempDir()
	broken, log := filepath.Join(dir, "chromium"), filepath.Join(dir, "arguments")
	must(t, os.WriteFile(broken, []byte("#!/bin/sh\necho \"$@\" >>"+log+"\necho 'No usable sandbox!' >&2\nexit 133\n"), 0o755))
	if own, err := tools.Find("chromium"); err == nil {
		must(t, os.Symlink(own, filepath.Join(dir, "microsoft-edge")))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("THOTHCHECK_CHROMIUM", "")
	b, err := browser.LaunchAny(t.Context())
	must(t, err)
	b.Close()
	tried, err := os.ReadFile(log)
	must(t, err)
	if strings.Count(string(tried), "\n") != 1 || strings.Contains(string(tried), "--no-sandbox") != (os.Geteuid() == 0) {
		t.Errorf("the broken one was started with:\n%s", tried)
	}

	t.Setenv("THOTHCHECK_CHROMIUM", broken)
	if _, err := browser.LaunchAny(t.Context()); err == nil || !strings.Contains(err.Error(), "No usable sandbox!") {
		t.Errorf("a named browser has no stand-in, and its failure is told; got %v", err)
	}
}

package reference

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

// installed points the package at the source tree's reference and defects, which need no build.
func installed(t *testing.T) {
	t.Helper()
	libexec := t.TempDir()
	for name, source := range map[string]string{"reference": "reference", "defects": "mutants/defects"} {
		if err := os.CopyFS(filepath.Join(libexec, name), os.DirFS(filepath.Join("../../fixtures", source))); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("THOTHCHECK_LIBEXEC", libexec)
	// Staging only notes where Node and Pi are, and asks Node for its version.
	program := filepath.Join(libexec, "program")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho v22.19.0\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("THOTHCHECK_NODE", program)
	t.Setenv("THOTHCHECK_PI", program)
	t.Setenv("REFERENCE_REAL_TIMEOUTS", "")
}

func staged(t *testing.T, target string) *profile.Profile {
	t.Helper()
	path, cleanup, err := Stage(t.Context(), target, "local")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if cleanup(); fileExists(path) {
			t.Errorf("cleanup left %s", path)
		}
	})
	p, err := profile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestStageSwitchesAndEdits(t *testing.T) {
	installed(t)
	p := staged(t, "reference:4.4,6.1,3.1")
	if got := p.Stack.Env["REFERENCE_DEFECTS"]; got != "3.1,4.4" || p.Name != "reference:4.4,6.1,3.1" {
		t.Errorf("%s has the switches %q", p.Name, got)
	}
	if text, err := os.ReadFile(filepath.Join(p.Checkout, "CLAUDE.md")); err != nil || !strings.Contains(string(text), "no database") {
		t.Errorf("6.1 is not in the staged CLAUDE.md: %v", err)
	}
	if again := staged(t, "reference:4.4,6.1,3.1"); again.Hash() != p.Hash() {
		t.Error("equal targets have different profile hashes")
	}
}

func TestAuditedHasEveryDefect(t *testing.T) {
	installed(t)
	if defects, err := Defects("audited"); err != nil || len(defects) != 18 {
		t.Errorf("got %d defects (%v), want 18", len(defects), err)
	}
}

func TestHabitsGoWithAnyDefects(t *testing.T) {
	installed(t)
	for _, row := range []struct {
		target, defects string
		habits          bool
	}{
		{"reference", "", false},
		{"reference:3.1", "3.1", false},
		{"reference:habits", "", true},
		{"reference:3.1,habits", "3.1", true},
	} {
		env := staged(t, row.target).Stack.Env
		if env["REFERENCE_DEFECTS"] != row.defects || strings.Contains(env["REFERENCE_HABITS"], "spare-pi") != row.habits {
			t.Errorf("%s has the defects %q and the habits %q", row.target, env["REFERENCE_DEFECTS"], env["REFERENCE_HABITS"])
		}
	}
}

func TestUnknownDefect(t *testing.T) {
	installed(t)
	for _, target := range []string{"reference:9.9", "reference:", "reference:3.1,", "reference:G1", "reference:../3.1"} {
		if _, _, err := Stage(t.Context(), target, "local"); !errors.Is(err, ErrUnknownDefect) {
			t.Errorf("%s: got %v, want an unknown defect", target, err)
		}
	}
}

func TestRealTimeouts(t *testing.T) {
	installed(t)
	t.Setenv("REFERENCE_REAL_TIMEOUTS", "1")
	p := staged(t, "reference")
	if limit, set := p.Stack.Env["THT_SLOW_TIMEOUT"]; set || p.Timeouts.Preview.Duration != 120*time.Second {
		t.Errorf("the backend's limit is %q and the profile's %s, want the audit's", limit, p.Timeouts.Preview)
	}
}

func TestEditMustMatchOnce(t *testing.T) {
	for _, text := range []string{"none", "old old"} {
		if _, err := (Edit{Find: "old", Replace: "new"}).Apply(text); err == nil {
			t.Errorf("the edit was applied to %q", text)
		}
	}
}

func TestAnEditToAStagedProgramLeavesTheInstalledOneAlone(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	installed := filepath.Join(source, "bin", "tht")
	err := errors.Join(os.Mkdir(filepath.Dir(installed), 0o755), os.WriteFile(installed, []byte("installed"), 0o755),
		copyTree(source, dir), os.WriteFile(filepath.Join(dir, "bin", "tht"), []byte("edited"), 0o755))
	if content, _ := os.ReadFile(installed); err != nil || string(content) != "installed" {
		t.Errorf("the installed program reads %q: %v", content, err)
	}
}

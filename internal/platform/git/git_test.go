package git

import (
	"path/filepath"
	"testing"
)

func TestTheVariablesOfAHookLeadToNoOtherRepository(t *testing.T) {
	checkout, other := t.TempDir(), t.TempDir()
	for _, dir := range []string{checkout, other} {
		for _, args := range [][]string{{"init"}, {"commit", "--allow-empty", "--message", dir}} {
			if _, err := Run(t.Context(), dir, "", args...); err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Setenv("GIT_DIR", filepath.Join(other, ".git"))
	if subject, err := Run(t.Context(), checkout, "", "log", "--format=%s"); subject != checkout+"\n" {
		t.Errorf("git read the history of %s: %v", subject, err)
	}
}

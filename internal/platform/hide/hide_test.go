package hide

import "testing"

func TestMatch(t *testing.T) {
	patterns := []string{"./harness/workspaces/*.yaml", "**/secret.key", "vault/"}
	for name, want := range map[string]bool{
		".env": true, "a/.env.local": true, "a/.git": true, ".envrc": false, "a/env": false,
		"harness/workspaces/real.yaml": true, "harness/workspaces": false, "other/harness/workspaces/real.yaml": false,
		"secret.key": true, "a/b/secret.key": true, "vault": true,
	} {
		if Match(patterns, name, false) != want {
			t.Errorf("%s: want hidden = %v", name, want)
		}
	}
	if Match(nil, ".env", true) {
		t.Error("a folder named .env is a virtualenv, and must stay")
	}
}

func TestCheck(t *testing.T) {
	for pattern, valid := range map[string]bool{"a/*": true, "**/b": true, "[": false, "/etc": false, "../x": false, ".": false, "": false} {
		if err := Check([]string{pattern}); (err == nil) != valid {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}

//go:build linux

package server

import "testing"

func TestOneFileCannotPassForTwo(t *testing.T) {
	two := snapshot{trees: map[string][]entry{"state": {{path: "a", content: []byte("1")}, {path: "b", content: []byte("2")}}}}
	for _, content := range []string{"1\x00\"b\" ----------\n2", "1\"\n\"b\" ---------- \"2"} {
		one := snapshot{trees: map[string][]entry{"state": {{path: "a", content: []byte(content)}}}}
		if one.state().exact == two.state().exact || one.state().timeless == two.state().timeless {
			t.Errorf("a file that holds %q has the digest of two files", content)
		}
	}
}

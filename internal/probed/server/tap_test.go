//go:build linux

package server

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/dev/fuzzseed"
)

func TestAnUnfinishedLineToPiIsNotHeldBack(t *testing.T) {
	var seen []string
	pass := unheld(byLine(maxRPCLine, func(line []byte) []byte {
		seen = append(seen, string(line))
		return line
	}))
	if first, second := pass([]byte("ab")), pass([]byte("c\n")); string(first) != "ab" || string(second) != "c\n" || !slices.Equal(seen, []string{"abc\n"}) {
		t.Errorf("passed %q and %q, and saw %q", first, second, seen)
	}
}

// FuzzRPCTap cuts a stream anywhere. Only a response that a rule names may come out changed.
func FuzzRPCTap(f *testing.F) {
	f.Add([]byte("{\"type\":\"response\",\"command\":\"set_model\",\"success\":true}\r\n\nnot json \"response\"\n\xff"), uint8(3))
	f.Add([]byte(`{"type":"event","text":"response","command":"set_model"}`+"\nnull\n[\"response\"]"), uint8(0))
	for i, stream := range fuzzseed.Texts(`{"type":"response","command":"set_model"}`, `{"type":"response","command":"prompt"}`, `"response"`, "{", "\n", "\n", "\r\n", "\u2028", "\xff") {
		f.Add([]byte(stream), uint8(i))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		s := &server{}
		if _, err := s.rules.add(t.Context(), probe.Rule{RPC: "set_model"}); err != nil {
			t.Fatal(err)
		}
		pass := byLine(maxRPCLine, func(line []byte) []byte { return s.disturb(&call{}, line) })
		var out []byte
		for chunk := range slices.Chunk(stream, int(size)+1) {
			out = append(out, pass(chunk)...)
		}
		before, after := slices.Collect(bytes.Lines(stream)), slices.Collect(bytes.Lines(append(out, pass(nil)...)))
		if len(before) != len(after) {
			t.Fatalf("%d lines became %d", len(before), len(after))
		}
		for i, line := range before {
			var head struct{ Type, Command string }
			named := json.Unmarshal(line, &head) == nil && head.Type == "response" && head.Command == "set_model"
			if !bytes.Equal(line, after[i]) && (!named || !bytes.Contains(after[i], []byte(`"success":false`))) {
				t.Fatalf("%q became %q", line, after[i])
			}
		}
	})
}

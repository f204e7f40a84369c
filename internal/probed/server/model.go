//go:build linux

package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

const (
	// piHeader says which Pi is asking. Pi fills it in from piVariable, which its shim sets.
	piHeader   = "X-Thothcheck-Pi"
	piVariable = "THOTHCHECK_PI_PID"

	maxQueuedTurns = 4096
)

type object = map[string]any

func (s *server) pi(pid int) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls[pid]; c != nil && c.program == probe.Pi {
		return c
	}
	return nil
}

func (s *server) say(_ context.Context, pid int, turn probe.Turn) error {
	c := s.pi(pid)
	if c == nil {
		return fmt.Errorf("process %d is not a live Pi", pid)
	}
	select {
	case c.turns <- turn:
		return nil
	default:
		return fmt.Errorf("process %d already has %d replies queued", pid, maxQueuedTurns)
	}
}

// serveModel is the scripted model: OpenAI's chat completions, with a whole reply in one streamed chunk.
func (s *server) serveModel(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Tools []struct {
			Function struct {
				Name       string
				Parameters any
			}
		}
	}
	body, _ := io.ReadAll(r.Body)
	pid, _ := strconv.Atoi(r.Header.Get(piHeader))
	c := s.pi(pid)
	if c == nil || !strings.HasSuffix(r.URL.Path, "/chat/completions") || json.Unmarshal(body, &request) != nil {
		http.Error(w, "the scripted model serves only chat completions, to a Pi that was started through its shim", http.StatusBadRequest)
		return
	}
	record := probe.Record{Kind: probe.KindModel, PID: pid, Parameters: map[string][]string{}, Schemas: map[string]json.RawMessage{}}
	first := !c.asked.Swap(true)
	for _, tool := range request.Tools {
		if first {
			record.Schemas[tool.Function.Name], _ = json.Marshal(tool.Function.Parameters)
		}
		record.Tools = append(record.Tools, tool.Function.Name)
		record.Parameters[tool.Function.Name] = parameterPaths("", tool.Function.Parameters)
	}
	s.log.add(record)
	select {
	case turn := <-c.turns:
		if turn.Error != "" {
			w.WriteHeader(http.StatusBadRequest) // Pi would retry a 5xx, and take the next turn for the answer.
			_ = json.NewEncoder(w).Encode(object{"error": object{"message": turn.Error}})
			return
		}
		chunk, _ := json.Marshal(s.chunk(turn))
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
	case <-r.Context().Done():
	case <-c.gone:
	}
}

// parameterPaths lists the properties of a JSON Schema, nested ones included.
func parameterPaths(at string, schema any) (paths []string) {
	fields, _ := schema.(object)
	if items, isList := fields["items"]; isList {
		return parameterPaths(at+"[]", items)
	}
	properties, _ := fields["properties"].(object)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		path := strings.TrimPrefix(at+"."+name, ".")
		paths = append(append(paths, path), parameterPaths(path, properties[name])...)
	}
	return paths
}

func (s *server) chunk(turn probe.Turn) object {
	delta, finish := object{"role": "assistant", "content": turn.Text}, "stop"
	var calls []object
	for i, call := range turn.Calls {
		if call.Args == nil {
			call.Args = object{}
		}
		args, _ := json.Marshal(call.Args)
		calls = append(calls, object{"index": i, "id": call.ID, "type": "function",
			"function": object{"name": call.Name, "arguments": string(args)}})
	}
	if len(calls) > 0 {
		delta["tool_calls"], finish = calls, "tool_calls"
	}
	return object{"id": "scripted", "object": "chat.completion.chunk", "model": s.target.Model.ID,
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}
}

package history

import (
	"encoding/json"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Log is the history of one check: what the probe saw, and what the verbs did and found, in order.
type Log []Fact

// Fact is a value of one of this package's types.
type Fact any

const (
	backend    = "backend"
	uiResponse = "extension_ui_response"
)

// The facts that the probe records. Each names the process that it is of.
type (
	// ThtCall is the start of a tht process. Caller is probe.ByBackend, ByPi, ByTht or ByHarness.
	ThtCall struct {
		PID    int
		Caller string
		Args   []string
		// Standing is set when one of the profile's replies answered in place of tht.
		Standing bool
		Dir      string
	}
	// ThtInput is all that was sent to a tht call whose input is tapped.
	ThtInput struct {
		PID  int
		Text string
	}
	// ThtOutput is all that a tapped tht call printed.
	ThtOutput struct {
		PID  int
		Text string
	}
	// PiStart is the start of a Pi in RPC mode.
	PiStart struct {
		Pi        int
		Dir       string
		Args, Env []string
	}
	// Exit is the end of a tht or a Pi.
	Exit struct{ PID int }
	// Command is a line that the backend sent to a Pi.
	Command struct {
		Pi             int
		ID, Type, Line string
	}
	// Response is a Pi's response to a command.
	Response struct{ Pi int }
	// UIRequest is an extension's request to the user interface. A dialog waits for an answer, and a status does not.
	UIRequest struct {
		Pi     int
		ID     string
		Dialog bool
		Line   string
	}
	// ToolEnd is the end of a tool call.
	ToolEnd struct {
		Pi      int
		CallID  string
		IsError bool
		Result  json.RawMessage
	}
	// RunEnd is Pi's word that its agent has stopped. Settled is set on the second, after which it takes a new prompt.
	RunEnd struct {
		Pi      int
		Settled bool
	}
	// ModelRequest is a Pi asking the model for its next reply.
	ModelRequest struct {
		Pi    int
		Tools []string
		// Parameters maps each tool to the paths of its parameters, such as tables[].name.
		Parameters map[string][]string
		// Schemas holds each tool's JSON Schema, in a Pi's first request.
		Schemas map[string]json.RawMessage
	}
	// Fault is a rule catching a process.
	Fault struct {
		Rule, PID int
		Args      []string
	}
	// Output is a line that a service printed.
	Output struct{ Service, Line string }
	// BackendStart is the start of the backend's process.
	BackendStart struct{}
	// BackendStop is its end.
	BackendStop struct{}
)

// Observe turns a record of the probe's into a fact, or into nil if no check reads it.
func Observe(r probe.Record) Fact {
	var line struct {
		Type, Method, ToolCallID string
		ID, Result               json.RawMessage
		IsError                  bool
	}
	if r.Kind == probe.KindToPi || r.Kind == probe.KindFromPi {
		_ = json.Unmarshal([]byte(r.Text), &line) // A line that is not JSON has no type.
	}
	switch {
	case r.Kind == probe.KindCall && r.Program == probe.Tht:
		return ThtCall{r.PID, r.Caller, r.Args, r.Standing, r.Dir}
	case r.Kind == probe.KindCall && (slices.Contains(r.Args, "rpc") || slices.Contains(r.Args, "--mode=rpc")):
		return PiStart{r.PID, r.Dir, r.Args, r.Env}
	case r.Kind == probe.KindStdout:
		return ThtOutput{r.PID, r.Text}
	case r.Kind == probe.KindStdin:
		return ThtInput{r.PID, r.Text}
	case r.Kind == probe.KindExit:
		return Exit{r.PID}
	case r.Kind == probe.KindModel:
		return ModelRequest{r.PID, r.Tools, r.Parameters, r.Schemas}
	case r.Kind == probe.KindFault:
		return Fault{r.Rule, r.PID, r.Args}
	case r.Kind == probe.KindOutput:
		return Output{r.Service, r.Text}
	case r.Kind == probe.KindStart && r.Service == backend:
		return BackendStart{}
	case r.Kind == probe.KindStop && r.Service == backend:
		return BackendStop{}
	case r.Kind == probe.KindToPi:
		return Command{r.PID, string(line.ID), line.Type, r.Text}
	case line.Type == "response":
		return Response{r.PID}
	case line.Type == "extension_ui_request":
		return UIRequest{r.PID, string(line.ID), slices.Contains([]string{"select", "confirm", "input", "editor"}, line.Method), r.Text}
	case line.Type == "tool_execution_end":
		return ToolEnd{r.PID, line.ToolCallID, line.IsError, line.Result}
	case line.Type == "agent_end" || line.Type == "agent_settled":
		return RunEnd{r.PID, line.Type == "agent_settled"}
	}
	return nil
}

// Select returns the facts of one type that keep accepts. A nil keep accepts all.
func Select[T Fact](log Log, keep func(T) bool) (found []T) {
	for _, fact := range log {
		if typed, ok := fact.(T); ok && (keep == nil || keep(typed)) {
			found = append(found, typed)
		}
	}
	return found
}

// Last returns the last such fact and its place, which is -1 if there is none.
func Last[T Fact](log Log, keep func(T) bool) (found T, at int) {
	for at, fact := range slices.Backward(log) {
		if typed, ok := fact.(T); ok && (keep == nil || keep(typed)) {
			return typed, at
		}
	}
	return found, -1
}

// Has reports whether there is such a fact.
func Has[T Fact](log Log, keep func(T) bool) bool {
	_, at := Last(log, keep)
	return at >= 0
}

// Exited reports whether the process has gone.
func (l Log) Exited(pid int) bool { return Has(l, func(e Exit) bool { return e.PID == pid }) }

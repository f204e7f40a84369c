package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Log is what the processes of a stack have done, in order. Each observation names the process that it is of.
type Log []Observation

// Observation is one of the types below.
type Observation interface{ observation() }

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
)

func (ThtCall) observation()      {}
func (ThtInput) observation()     {}
func (ThtOutput) observation()    {}
func (PiStart) observation()      {}
func (Exit) observation()         {}
func (Command) observation()      {}
func (UIRequest) observation()    {}
func (ToolEnd) observation()      {}
func (RunEnd) observation()       {}
func (ModelRequest) observation() {}
func (Fault) observation()        {}
func (Output) observation()       {}

// Observe turns a record of the probe's into an observation, or into nil if no check reads it.
func Observe(r probe.Record) Observation {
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
	case r.Kind == probe.KindToPi:
		return Command{r.PID, string(line.ID), line.Type, r.Text}
	case line.Type == "extension_ui_request":
		return UIRequest{r.PID, string(line.ID), slices.Contains([]string{"select", "confirm", "input", "editor"}, line.Method), r.Text}
	case line.Type == "tool_execution_end":
		return ToolEnd{r.PID, line.ToolCallID, line.IsError, line.Result}
	case line.Type == "agent_end" || line.Type == "agent_settled":
		return RunEnd{r.PID, line.Type == "agent_settled"}
	}
	return nil
}

// Select returns the observations of one type that keep accepts. A nil keep accepts all.
func Select[T Observation](log Log, keep func(T) bool) (found []T) {
	for _, observation := range log {
		if typed, ok := observation.(T); ok && (keep == nil || keep(typed)) {
			found = append(found, typed)
		}
	}
	return found
}

// Exited reports whether the process has gone.
func (l Log) Exited(pid int) bool {
	return len(Select(l, func(e Exit) bool { return e.PID == pid })) > 0
}

// Knows reports whether a Pi was told one of the texts, such as a session's id: in its arguments, its folder,
// its environment or a command.
func (l Log) Knows(pi int, texts ...string) bool {
	holds := func(told string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(told, text) })
	}
	return slices.ContainsFunc(l, func(observation Observation) bool {
		switch o := observation.(type) {
		case PiStart:
			return o.Pi == pi && slices.ContainsFunc(slices.Concat(o.Args, o.Env, []string{o.Dir}), holds)
		case Command:
			return o.Pi == pi && holds(o.Line)
		}
		return false
	})
}

// AnswersDialog reports whether a command is a reviewer's answer, and not the acknowledgement of a status request.
func (l Log) AnswersDialog(command Command) bool {
	return command.Type == "extension_ui_response" &&
		len(Select(l, func(r UIRequest) bool { return r.Pi == command.Pi && r.ID == command.ID && !r.Dialog })) == 0
}

package thoth

import (
	"fmt"
	"net/http"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// Reply is the answer to an operation's subject step, with the values that all its steps read.
type Reply struct {
	// OK is success as the profile defines it.
	OK bool
	// Status is the HTTP status, or 0 for another kind of step or a backend that died.
	Status int
	Body   string
	Took   time.Duration
	// Sent and Got describe the exchange, each on one line.
	Sent, Got string
	// Tool is how the call of one of the gate extension's tools went.
	Tool ToolResult

	key     string
	trace   probe.Trace
	crashed bool
	values  profile.Values
	// origins maps each value to the profile key that read it.
	origins map[string]string
}

func replyOf(r binding.Reply) Reply {
	reply := Reply{OK: r.OK, Status: r.Status, Body: r.Body, Took: r.Took, Sent: r.Sent, Got: r.Got,
		key: r.Key, values: r.Values, origins: r.Origins, crashed: r.Crashed}
	reply.Tool, _ = r.Detail.(ToolResult)
	reply.trace, _ = r.Detail.(probe.Trace)
	return reply
}

func (r Reply) String() string {
	return r.Sent + " → " + r.Got
}

// Must raises a BindingError unless the operation succeeded.
func (r Reply) Must() Reply {
	if !r.OK {
		r.Blame("a step that should work did not")
	}
	return r
}

// Blame raises a BindingError on the step that gave this reply.
func (r Reply) Blame(problem string) {
	panic(&BindingError{Key: r.key, Problem: problem, Reply: &r})
}

// Unrouted reports whether the server seems not to have the route at all.
func (r Reply) Unrouted() bool {
	return r.Status == http.StatusNotFound || r.Status == http.StatusMethodNotAllowed
}

// Has reports whether the steps found the value.
func (r Reply) Has(name string) bool {
	value, read := r.values[name]
	_, failed := value.(error)
	return read && !failed && value != nil
}

// read holds the values that the steps found.
func (r Reply) read() map[string]any {
	found := map[string]any{}
	for name := range r.origins {
		if _, failed := r.values[name].(error); !failed {
			found[name] = r.values[name]
		}
	}
	return found
}

func (r Reply) misread(name, problem string) {
	key := r.origins[name]
	if key == "" {
		key = r.key
	}
	panic(&BindingError{Key: key, Problem: fmt.Sprintf("cannot read %s, as %s", name, problem), Reply: &r})
}

func (r Reply) value(name string) any {
	if _, read := r.origins[name]; !read {
		r.misread(name, "no step has it under read")
	}
	if err, failed := r.values[name].(error); failed {
		r.misread(name, err.Error())
	}
	return r.values[name]
}

// Text is a value that the steps read, which must be a string or a number.
func (r Reply) Text(name string) string {
	value := r.value(name)
	switch value.(type) {
	case nil, bool, []any, map[string]any:
		r.misread(name, "it is neither text nor a number")
	}
	return jsonread.Text(value)
}

// Flag is a value that the steps read, which must be true or false.
func (r Reply) Flag(name string) bool {
	flag, ok := r.value(name).(bool)
	if !ok {
		r.misread(name, "it is neither true nor false")
	}
	return flag
}

// AlreadyActive reads that flag from a resume. A mistyped condition is false of any answer, so false
// counts only when the target answered just as it did to the resume that started the runtime.
func (r Reply) AlreadyActive(starting Reply) bool {
	const name = "already_active"
	if !r.Flag(name) && r.Body != starting.Body {
		r.misread(name, "it is false though the answer differs from that of a first resume")
	}
	return r.Flag(name)
}

// Says reports whether a value that the steps read is there and not empty.
func (r Reply) Says(name string) bool {
	return r.Has(name) && r.values[name] != "" && r.values[name] != false
}

// List is a value that the steps read, which must be a list. Items that are not strings come as JSON.
func (r Reply) List(name string) []string {
	items, ok := r.value(name).([]any)
	if !ok {
		r.misread(name, "it is not a list")
	}
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = jsonread.Text(item)
	}
	return list
}

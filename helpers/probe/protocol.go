// Package probe is the process that runs inside the stack, and its client.
package probe

import (
	"encoding/json"
	"time"
)

// Programs that have a shim.
const (
	Tht = "tht"
	Pi  = "pi"
)

// Who made a shimmed call, going by its nearest known ancestor.
const (
	ByBackend = "backend"
	ByPi      = "pi"
	ByTht     = "tht"
	ByHarness = "harness"
)

// Kinds of Record.
const (
	KindCall   = "call"    // a shim was started: PID, Program, Args, Dir, Caller
	KindForked = "forked"  // a fork server makes that call: PID, Program
	KindExit   = "exit"    // a shimmed process has gone: PID, Program
	KindStdout = "stdout"  // all that a tapped tht call printed: PID, Text
	KindStdin  = "stdin"   // all that was sent to a tht call whose input is tapped: PID, Text
	KindToPi   = "to-pi"   // an RPC line on its way to Pi: PID, Text
	KindFromPi = "from-pi" // an RPC line as the backend gets it: PID, Text
	KindModel  = "model"   // Pi asked the model: PID, and Tools on offer
	KindFault  = "fault"   // a rule fired: Rule, PID, Program, Args, and Text saying what it did
	KindOutput = "output"  // a line of a service's stdout or stderr: Service, Text
	KindStart  = "start"   // a service was started: Service, PID
	KindStop   = "stop"    // a service has gone: Service, PID, and Text saying how
)

// Record is one entry of the probe's log. Seq starts at 1 and never goes back.
type Record struct {
	Seq     int       `json:"seq"`
	At      time.Time `json:"at"`
	Kind    string    `json:"kind"`
	PID     int       `json:"pid,omitempty"`
	Program string    `json:"program,omitempty"`
	// Args leaves out the program's name.
	Args   []string `json:"args,omitempty"`
	Dir    string   `json:"dir,omitempty"`
	Caller string   `json:"caller,omitempty"`
	// Standing is set on a call that a standing reply answered.
	Standing bool     `json:"standing,omitempty"`
	Rule     int      `json:"rule,omitempty"`
	Service  string   `json:"service,omitempty"`
	Tools    []string `json:"tools,omitempty"`
	Text     string   `json:"text,omitempty"`
	// Env is a Pi's environment, which often says whose Pi it is.
	Env []string `json:"env,omitempty"`
	// Parameters maps each tool on offer to the paths of its parameters, such as tables[].name.
	Parameters map[string][]string `json:"parameters,omitempty"`
	// Schemas maps each tool to the JSON Schema of its parameters. Only a Pi's first request has them.
	Schemas map[string]json.RawMessage `json:"schemas,omitempty"`
}

// Rule disturbs the tht calls, or the RPC commands, that match it. The newest matching rule wins, and
// any rule comes before a standing reply. Rules never touch tht's calls of itself, nor by default the harness's.
type Rule struct {
	// Args are words that a tht call's arguments contain, in this order. None matches every call.
	Args []string `json:"args,omitempty"`
	// Caller is ByBackend, ByPi, or empty for both.
	Caller string `json:"caller,omitempty"`
	// Skip lets that many matches through first.
	Skip int `json:"skip,omitempty"`
	// Times is how often the rule fires. Zero is no limit.
	Times int `json:"times,omitempty"`
	// Lasting narrows the rule, once it has fired, to the subcommand that it caught, so that a retry fails too.
	Lasting bool `json:"lasting,omitempty"`

	// Delay comes before whatever the call does next: Reply, a standing reply or the real program.
	Delay time.Duration `json:"delay,omitempty"`
	// Reply is given in place of running tht.
	Reply *Output `json:"reply,omitempty"`
	// AfterReal runs tht to its end first, and throws its output away, before Reply is given.
	AfterReal bool `json:"after_real,omitempty"`
	// Hang never ends the call.
	Hang bool `json:"hang,omitempty"`
	// Drip makes a hanging call print on stdout and stderr at this interval. A closed pipe does not end it.
	Drip time.Duration `json:"drip,omitempty"`
	// IgnoreTerm makes a hanging call outlive every signal but SIGKILL.
	IgnoreTerm bool `json:"ignore_term,omitempty"`
	// Grandchild leaves a child, in a session of its own, that holds the call's stdout and stderr open.
	Grandchild bool `json:"grandchild,omitempty"`
	// Tap records what the call prints, and changes nothing.
	Tap bool `json:"tap,omitempty"`
	// Hold stops the call with SIGSTOP before it runs tht. SIGCONT lets it go on.
	Hold bool `json:"hold,omitempty"`
	// AtWrite kills the call, or with Hold stops it, just before that one of its Points, counting from 1.
	AtWrite int `json:"at_write,omitempty"`
	// Noise is how many bytes each tht and each Pi prints on stderr as it starts. Such a rule does nothing else.
	Noise int `json:"noise,omitempty"`
	// OnStdout sends that noise to stdout instead.
	OnStdout bool `json:"on_stdout,omitempty"`
	// Harness lets the rule catch the harness's own calls too.
	Harness bool `json:"harness,omitempty"`
	// TapInput, with Tap, also records the call's standard input.
	TapInput bool `json:"tap_input,omitempty"`

	// RPC makes this a rule on Pi's response to the command of that type, such as set_model.
	// The response is rewritten to success:false, and the fault is recorded at that moment.
	RPC string `json:"rpc,omitempty"`
	// Silence drops the response instead.
	Silence bool `json:"silence,omitempty"`
	// Freeze stops Pi with SIGSTOP before the backend hears, so that only SIGKILL can end it.
	Freeze bool `json:"freeze,omitempty"`
}

// Outage is how tht fails when its storage is away.
var Outage = Output{Exit: 1, Stderr: "storage is unavailable\n"}

// Command is a program to run in the stack, with the backend's environment and user.
type Command struct {
	// Argv[0] is looked up on the stack's PATH, where "tht" always finds the target's tht.
	Argv []string `json:"argv"`
	// Dir is absolute or relative to the stack's root, which is the default.
	Dir   string            `json:"dir,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	Stdin string            `json:"stdin,omitempty"`
}

// Output is how a command ended. Exit is 128 plus the signal for one that was killed.
type Output struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	Exit   int    `json:"exit"`
}

// Point is one state-changing system call of a traced command.
type Point struct {
	// Call is the system call's family: write, create, rename, unlink, truncate, mkdir, rmdir, link or send.
	Call string `json:"call"`
	// Target is a path under a state folder, relative to it, or the start of what is sent to Postgres.
	Target string `json:"target"`
}

// Trace is what a traced command did.
type Trace struct {
	Output
	// Points are the calls that the command made. When Killed, the last is the one that it never completed.
	Points []Point `json:"points"`
	Killed bool    `json:"killed"`
}

// File is a regular file in the stack.
type File struct {
	// Name is relative to the folder that was read.
	Name    string `json:"name"`
	Content []byte `json:"content"`
}

// Process is a live process of the stack. Zombies are not listed.
type Process struct {
	PID  int      `json:"pid"`
	PPID int      `json:"ppid"`
	Argv []string `json:"argv"`
	// Program is Tht or Pi for a process that began as that shim, and empty for any other.
	Program string `json:"program,omitempty"`
	// Service is set on a service's own process.
	Service string `json:"service,omitempty"`
}

// Turn is one reply of the scripted model. With no tool calls it ends the agent's run.
type Turn struct {
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls,omitempty"`
	// Error has the model refuse the request with this message instead.
	Error string `json:"error,omitempty"`
}

// ToolCall is a tool call in a Turn.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args any    `json:"args"`
}

// Places are where a text is stored.
type Places struct {
	Files  []string `json:"files"`
	Tables []string `json:"tables"`
}

// Package profile loads and validates the YAML file that binds thothcheck to a target.
// The comments on these types are the descriptions in the published JSON Schema.
package profile

// Profile is everything that thothcheck knows about a target.
type Profile struct {
	// Version of the profile format. The only one is 1, which is the default.
	Version int `yaml:"version"`
	// Extends names the profile whose lines this one overrides: "thothii", or a path relative to this file.
	Extends string `yaml:"extends"`
	// Name of the target in reports.
	Name string `yaml:"name"`
	// Checkout is the target's source folder, relative to this file. It is only ever read.
	Checkout string `yaml:"checkout"`
	// Stack says how to start the backend.
	Stack Stack `yaml:"stack"`
	// Services are started beside the backend. "frontend" serves the page when the backend does not,
	// "replay" is the replay server, and any other name is a sidecar.
	Services map[string]Service `yaml:"services"`
	// Values are constants of your own, used in templates as {{values.NAME}}.
	Values map[string]any `yaml:"values"`
	// Headers go with every HTTP request, the event stream's and the browser's included.
	Headers map[string]string `yaml:"headers"`
	// Replies stand in for tht calls that need what no test stack has.
	Replies map[string]Reply `yaml:"replies"`
	// Calls holds, for an operation, the words of the tht call that the backend makes for it.
	Calls map[string][]string `yaml:"calls"`
	// Operations bind thothcheck's verbs to steps. NAME@files, NAME@postgres and NAME@F1 to NAME@F8
	// take the place of NAME on that storage or in that phase.
	Operations map[string]Operation `yaml:"operations"`
	// Recipes are named steps of your own, for a step to use. They take the same @ suffixes.
	Recipes map[string]Operation `yaml:"recipes"`
	// Timeouts are the target's own limits, and how long thothcheck waits for it.
	Timeouts Timeouts `yaml:"timeouts"`
	// Lacks maps each optional part that the target does not have to the reason.
	Lacks map[string]string `yaml:"lacks"`
	// Checks lists scenario files that join the gate, as paths or glob patterns relative to this file.
	Checks []string `yaml:"checks"`
	// Fixes maps a finding's id to what fixed it, which `thothcheck prove` takes out again.
	Fixes map[string]Fix `yaml:"fixes"`

	Events     Events     `yaml:"events"`
	Configure  Configure  `yaml:"configure"`
	Workflow   Workflow   `yaml:"workflow"`
	Page       Page       `yaml:"page"`
	Replay     Replay     `yaml:"replay"`
	Workspaces Workspaces `yaml:"workspaces"`
	CLI        CLI        `yaml:"cli"`
	Reopen     Reopen     `yaml:"reopen"`
	Batch      Batch      `yaml:"batch"`
	Protected  Protected  `yaml:"protected"`
	Docs       Docs       `yaml:"docs"`
	Lint       Lint       `yaml:"lint"`
	Logs       Logs       `yaml:"logs"`

	source source
}

// Origin says where the image of the backend, or of a service, comes from.
type Origin struct {
	// Image is run unmodified. It is pulled if the engine lacks it. Only the docker driver can run one.
	Image string `yaml:"image"`
	// Dockerfile builds the image, in place of image. The path is relative to the checkout.
	Dockerfile string `yaml:"dockerfile"`
	// BuildContext is the folder that the Dockerfile is built in, relative to the checkout. The default is the checkout.
	BuildContext string `yaml:"build_context"`
	// BuildArgs go to the Dockerfile's build.
	BuildArgs map[string]string `yaml:"build_args"`
	// BuildStage is the Dockerfile's stage to build. The default is its last.
	BuildStage string `yaml:"build_stage"`
	// Platform is the one to build or pull for, such as linux/amd64. The default is the engine's own.
	Platform string `yaml:"platform"`
}

// HasImage reports whether there is an image to run.
func (o Origin) HasImage() bool { return o.Image != "" || o.Dockerfile != "" }

// Stack says how to start the backend. Docker needs image or dockerfile; the local driver needs command.
type Stack struct {
	Origin `yaml:",inline"`
	// Build turns the checkout's sources into what command runs, such as [npm, run, build]. The local driver runs it once
	// for a run, in a stack's view of {{root}}. The docker driver leaves building to the image.
	Build []string `yaml:"build"`
	// Command starts the backend in {{root}}. An image's default is its own entry point and command.
	Command []string `yaml:"command"`
	// Root is where the image keeps the checkout's files. The default is the image's working folder.
	// A run is refused if it does not hold them.
	Root string `yaml:"root"`
	// Port is the backend's port when it cannot be given {{port}}.
	Port int `yaml:"port"`
	// Ready is a path that answers 2xx, without calling tht, once the backend is up.
	Ready string `yaml:"ready"`
	// Env is the whole environment of the backend and of run steps, beside the image's own.
	Env map[string]string `yaml:"env"`
	// Files maps paths, relative to {{root}}, to the text written there before anything starts.
	Files map[string]string `yaml:"files"`
	// Hide lists glob patterns, relative to {{root}}, of files that must not reach the stack.
	// They are followed through linked folders. Files named .env or .env.* are always left out.
	Hide []string `yaml:"hide"`
	// Show lists files and folders of this machine that the local driver's stack and lint's commands may read, beside
	// the programs that they run. What they write there is thrown away. A relative path starts at the checkout.
	Show []string `yaml:"show"`
	// CutNetwork leaves the local driver's stack no network but its own loopback and the run's Postgres.
	// The default is true, and the docker driver always cuts it.
	CutNetwork bool `yaml:"cut_network"`
	// State lists the folders where the target keeps sessions and settings. The default is {{data}}.
	State []string `yaml:"state"`
	// Storage adds to env and files on one repository: "files" or "postgres".
	Storage map[string]Storage `yaml:"storage"`
	// Shims says how to get in front of "tht" and "pi". The default is by PATH.
	Shims map[string]Shim `yaml:"shims"`
}

// Storage is what selects one of the target's session repositories.
type Storage struct {
	// Env adds to stack.env.
	Env map[string]string `yaml:"env"`
	// Files adds to stack.files.
	Files map[string]string `yaml:"files"`
}

// Shim says how the target finds a program.
type Shim struct {
	// By is "path" (first on PATH), "variable" (named by a variable) or "replace" (in the executable's place).
	By string `yaml:"by"`
	// Variable is the one that the target reads, for by: variable.
	Variable string `yaml:"variable"`
	// Path is the real program, absolute or relative to {{root}}. The default is a look-up on PATH.
	Path string `yaml:"path"`
	// Interpreter is the node or python that the target starts the program with, in place of by. Path is then the file that it runs.
	Interpreter string `yaml:"interpreter"`
	// Module is what follows python -m. Path is then needed only if that python cannot find its __main__.py from {{root}}.
	Module string `yaml:"module"`
}

// Service is a process in the backend's container, or a container of its own on the same network.
type Service struct {
	Origin `yaml:",inline"`
	// Command starts the service. Without an image it runs in {{root}} with the stack's environment.
	Command []string `yaml:"command"`
	// Env adds to the service's environment.
	Env map[string]string `yaml:"env"`
	// Port is the service's port when it cannot be given {{port}}.
	Port int `yaml:"port"`
	// Ready is a path that answers 2xx once the service is up. Without it an open port is enough.
	Ready string `yaml:"ready"`
}

// Reply is a standing answer to a tht call, given without running tht.
type Reply struct {
	// Call holds words that the call's arguments contain, in this order.
	Call []string `yaml:"call"`
	// Stdout is what the call prints.
	Stdout string `yaml:"stdout,omitempty"`
	// Stderr is what the call prints on standard error.
	Stderr string `yaml:"stderr,omitempty"`
	// Exit is the call's exit code.
	Exit int `yaml:"exit,omitempty"`
}

// Timeouts are durations such as 10s or 2m.
type Timeouts struct {
	// Ping is the target's limit on the database ping. Default 10s.
	Ping Duration `yaml:"ping"`
	// Default is the target's limit on any other tht call. Default 60s.
	Default Duration `yaml:"default"`
	// Preview is the target's limit on an SQL preview. Default 120s.
	Preview Duration `yaml:"preview"`
	// Search is the target's limit on a search. Default 120s.
	Search Duration `yaml:"search"`
	// Ollama is the target's limit on ollama ensure. The default is the longest of default, preview and search.
	Ollama Duration `yaml:"ollama"`
	// Configure is how long the target waits for Pi to answer a configure command. Default 60s.
	Configure Duration `yaml:"configure"`
	// Grace is added to each of the target's limits. Default 5s.
	Grace Duration `yaml:"grace"`
	// Settle is how long the target may take over background work, such as ending a child. Default 15s.
	Settle Duration `yaml:"settle"`
	// Step is how long thothcheck waits for one step or event. Default 60s.
	Step Duration `yaml:"step"`
	// Start is how long a service may take to come up. Default 60s.
	Start Duration `yaml:"start"`
}

package wire

import (
	"encoding/json"
	"os"
	"time"
)

// WriteFile hands a value to another process, in a file that only this user can read.
func WriteFile(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// ReadFile reads what WriteFile wrote.
func ReadFile[T any](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// Boot is the file that a probe is started with. The probe deletes it, since it holds the token.
// An address to listen on may be a descriptor's number: a probe in a cut network inherits its listeners from outside it.
type Boot struct {
	Token string
	// Listen is the address of the control API.
	Listen string
	// Dir is the probe's own folder, which holds its executable under the name "probe".
	Dir string
	// Forwards maps addresses to listen on to the addresses that their connections are passed to.
	Forwards map[string]string
}

// Setup says how a probe runs programs.
type Setup struct {
	// User is a name or number, with an optional ":group". Empty is the probe's own.
	User string
	Root string
	Env  map[string]string
	// ProgramHome is what ~ stands for in the path of a program. The default, as for any other path, is HOME in Env.
	ProgramHome string
	// Owned are folders to make, for User.
	Owned []string
	DB    Database
}

// Database says how to reach the stack's database.
type Database struct {
	// URL is the target's own login, and AdminURL a superuser's.
	URL, AdminURL string
	Port          int
	// Socket is the server's Unix socket. If it is set, the probe listens on Port and passes connections on to it.
	Socket string
}

// Target is what a probe that has been set up needs in order to run a target.
type Target struct {
	// Confine lists the folders that the probe may write to. It is empty in an isolated stack, where all is the stack's own.
	Confine []string
	// InContainer has the probe remove the files that Hide names. Hidden are paths that must be gone on either driver.
	InContainer  bool
	Hide, Hidden []string
	// Stale is output that the target must not run.
	Stale   []Stale
	Files   map[string]string
	State   []string
	Shims   map[string]Shim
	Replies []Reply
	Model   Model
	// CompileCache is the folder where Pi's Node keeps compiled code.
	CompileCache string
}

// Shim is the placement of one shim.
type Shim struct{ By, Variable, Path, Interpreter, Module string }

// Reply is a standing answer to a tht call.
type Reply struct {
	Call           []string
	Stdout, Stderr string
	Exit           int
}

// Model is the scripted model, as Pi knows it.
type Model struct {
	Provider, ID string
	// Addr is the address that the probe serves it on.
	Addr string
}

// Service is a long-running program under a probe.
type Service struct {
	Name string
	Argv []string
	// Dir is where it starts. The default is Setup.Root.
	Dir string
	// Env adds to Setup.Env.
	Env map[string]string
	// Port is where it listens. Zero means that it is not waited for.
	Port int
	// Ready is a path that answers 2xx once it is up. Without it an open port is enough.
	Ready   string
	Headers map[string]string
	Timeout time.Duration
	// Hasty gives up before Timeout on one that listens on another port, or refuses its ready path.
	Hasty bool
}

// Names of the services that the probe treats specially.
const (
	Backend  = "backend"
	Frontend = "frontend"
	Replay   = "replay"
	// Postgres is the run's own database server. No profile can name a service so.
	Postgres = "(postgres)"
)

//go:build linux

package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/cache"
)

const piDirVariable = "PI_CODING_AGENT_DIR"

var offline = map[string]string{"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}

// preparePi makes Pi's configuration folder: the one that the profile names, or else the probe's own.
func (s *server) preparePi() (err error) {
	s.piDir = s.sharedPiDir()
	if named := s.setup.Env[piDirVariable]; named != "" {
		if s.piDir, err = s.inside(named); err != nil {
			return err
		}
	}
	maps.Copy(s.imposed, offline)
	s.imposed[piDirVariable] = s.piDir
	if err := s.makeDirs(filepath.Join(s.piDir, "sessions")); err != nil {
		return err
	}
	return s.writePiConfig(s.piDir)
}

// piSettings are those that every Pi must run with. Without trust it loads no extension in RPC mode, and without an
// idle timeout a request can be held for ever.
func (s *server) piSettings() object {
	model := s.target.Model
	return object{"defaultProjectTrust": "always", "defaultProvider": model.Provider, "defaultModel": model.ID, "enabledModels": []string{},
		"retry": object{"enabled": false}, "compaction": object{"enabled": false}, "httpIdleTimeoutMs": 0}
}

// yieldProjectSettings takes out of the stack's .pi/settings.json in a folder whatever would win over piSettings.
func (s *server) yieldProjectSettings(dir string) error {
	s.piProject.Lock()
	defer s.piProject.Unlock()
	file, outside := s.inside(filepath.Join(dir, ".pi", "settings.json"))
	var own object
	text, _ := os.ReadFile(file)
	_ = json.Unmarshal(text, &own) // Pi passes over a file that it cannot read.
	count := len(own)
	for name := range s.piSettings() {
		delete(own, name)
	}
	if outside != nil || len(own) == count {
		return nil
	}
	text, _ = json.Marshal(own)
	return s.put(file, text, 0)
}

// withoutAgentDir drops the flag that would win over the folder in Pi's environment.
func withoutAgentDir(args []string) []string {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "--agent-dir=") })
	if at := slices.Index(args, "--agent-dir"); at >= 0 {
		return slices.Delete(args, at, min(at+2, len(args)))
	}
	return args
}

// isRPC reports whether a Pi with those arguments speaks RPC. The package's rpc-entry adds the mode by itself.
func (s *server) isRPC(args []string) bool {
	at := slices.Index(args, "--mode")
	return at >= 0 && at+1 < len(args) && args[at+1] == "rpc" || slices.Contains(args, "--mode=rpc") ||
		strings.Contains(filepath.Base(s.real[probe.Pi]), "rpc-entry")
}

func (s *server) writePiConfig(dir string) error {
	model := s.target.Model
	files := map[string]object{
		"models.json": {"providers": object{model.Provider: object{
			"baseUrl": "http://" + model.Addr + "/v1", "api": "openai-completions", "apiKey": "unused",
			"headers": object{piHeader: "$" + piVariable},
			"models":  []object{{"id": model.ID, "reasoning": true}}}}},
		"settings.json": s.piSettings(),
	}
	for name, content := range files {
		text, _ := json.Marshal(content)
		if err := s.put(filepath.Join(dir, name), text, 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) sharedPiDir() string { return filepath.Join(s.boot.Dir, "pi", "shared") }

// forgetConversations removes those that Pi has saved, since the next check may have a session of the same id.
func (s *server) forgetConversations() error {
	folder := filepath.Join(s.sharedPiDir(), "sessions")
	saved, _ := os.ReadDir(folder) // There is none if the profile names Pi's folder.
	var err error
	for _, entry := range saved {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
	}
	return err
}

func (s *server) ownPiDir(c *call) string {
	return filepath.Join(s.boot.Dir, "pi", fmt.Sprintf("%d-%d", c.PID, c.Started))
}

// piEnv is what a shim adds to Pi's environment, which the backend may have scrubbed. Each Pi gets settings
// of its own: Pi locks them, and one that is killed would leave the lock in the way of the next.
func (s *server) piEnv(c *call) (map[string]string, error) {
	env := maps.Clone(offline)
	env[piVariable], env[piDirVariable] = strconv.Itoa(c.PID), s.piDir
	if s.target.CompileCache != "" {
		env["NODE_COMPILE_CACHE"] = s.target.CompileCache
	}
	if s.setup.Env[piDirVariable] != "" {
		return env, nil
	}
	dir := s.ownPiDir(c)
	env[piDirVariable] = dir
	if err := s.writePiConfig(dir); err != nil {
		return nil, err
	}
	return env, os.Symlink(filepath.Join(s.piDir, "sessions"), filepath.Join(dir, "sessions"))
}

// warmPi fills an empty compile cache in the background, for the Pis to come. Node writes it only at a
// normal exit, and most checks end theirs with SIGKILL.
func (s *server) warmPi() {
	if filled, _ := filepath.Glob(filepath.Join(s.target.CompileCache, "*", "*")); s.target.CompileCache == "" || len(filled) > 0 {
		return
	}
	// Other stacks share the folder. The warm-up inherits a lock on it, so that only one of them does the work.
	folder, err := os.Open(s.target.CompileCache)
	null, nullErr := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	defer closeAll(folder, null)
	if cmp.Or(err, nullErr) == nil && unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		_, _ = s.spawn(launch{owner: "(warm-up)", dir: s.setup.Root, argv: s.realCommand(probe.Pi, "--version"),
			env: s.commandEnv(map[string]string{"NODE_COMPILE_CACHE": s.target.CompileCache}), files: []*os.File{null, null, null, folder}})
	}
}

func (s *server) piVersion(ctx context.Context) (string, error) {
	if _, version := cache.PiPackage(s.real[probe.Pi]); version != "" {
		return version, nil
	}
	output, err := s.run(ctx, probe.Command{Argv: s.realCommand(probe.Pi, "--version")})
	if err == nil && output.Exit != 0 {
		err = fmt.Errorf("pi --version exited with code %d: %s", output.Exit, strings.TrimSpace(output.Stderr))
	}
	version, _, _ := strings.Cut(strings.TrimSpace(output.Stdout+output.Stderr), "\n")
	return version, err
}

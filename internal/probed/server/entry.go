//go:build linux

package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/probed/fork"
	"github.com/thothcheck/thothcheck/internal/probed/shim"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// An interpreter reads its entry file, and never executes it. So that file gives way to one that has the interpreter
// become the shim, which then starts the interpreter again on the real code, with the same options. The pid stays the same.
const (
	nodeEntry = `#!/usr/bin/env node
if (!process.execve) throw new Error("the shim of thothcheck needs Node 22.15 or newer");
const before = JSON.stringify([...process.execArgv, %[2]s]);
process.execve(%[1]s, [%[1]s, ...process.argv.slice(2)], { ...process.env, %[3]s: before });
`
	// Python's runs the real code in its own place, since -m finds a module by its name, and others may import it.
	pythonEntry = `#!%[4]s
import os, sys
if __name__ == "__main__" and os.environ.get(%[3]q) != str(os.getpid()):
    given = getattr(sys, "orig_argv", [])
    os.environ[%[5]q] = __import__("json").dumps(given[1:len(given) - len(sys.argv) + 1])
    os.execv(%[1]s, [%[1]s] + sys.argv[1:])
exec(compile(__import__("pathlib").Path(%[2]s).read_bytes(), __file__, "exec"))
`
	// findModule prints the file that -m would run. A module that is not installed is sought in each top folder.
	findModule = `import glob, importlib.util as u, sys
sys.dont_write_bytecode = True
sys.path += sorted(glob.glob("*/"))
s = u.find_spec(sys.argv[1])
print((s if s.submodule_search_locations is None else u.find_spec(sys.argv[1] + ".__main__")).origin)`
)

// placeEntry gets in front of a program that the target starts as `node FILE`, `python FILE` or `python -m MODULE`.
func (s *server) placeEntry(ctx context.Context, program string, placement wire.Shim, socket string) error {
	interpreter, err := lookPath(s.program(placement.Interpreter), s.setup.Env["PATH"], s.setup.Root)
	if err != nil {
		return err
	}
	entry, err := s.entryFile(ctx, interpreter, placement)
	if err != nil {
		return err
	}
	info, err := os.Stat(entry)
	if err != nil {
		return err
	}
	moved, err := moveAside(entry)
	if err != nil {
		return err
	}
	place := filepath.Join(s.shimDir(true), program)
	quoted := func(path string) []byte { text, _ := json.Marshal(path); return text }
	stub := shim.Stub{Program: program, Socket: socket, Real: interpreter, Name: interpreter, Before: []string{entry}}
	text := fmt.Appendf(nil, pythonEntry, quoted(place), quoted(moved), fork.PassedVariable, interpreter, shim.BeforeVariable)
	if placement.Module != "" {
		stub.Before = []string{"-m", placement.Module}
	} else if strings.HasPrefix(filepath.Base(interpreter), "node") {
		stub.Before, text = []string{moved}, fmt.Appendf(nil, nodeEntry, quoted(place), quoted(moved), shim.BeforeVariable)
	}
	s.real[program], s.interpreters[program] = moved, interpreter
	// Another part of the target may run the same program by its name.
	if named, missing := lookPath(program, s.setup.Env["PATH"], s.setup.Root); missing == nil && placement.Module != "" {
		err = s.putStub(filepath.Join(s.shimDir(false), program), shim.Stub{Program: program, Socket: socket, Real: named, Name: named})
	}
	return cmp.Or(err, s.putStub(place, stub), s.put(entry, text, info.Mode().Perm()))
}

// moveAside renames a real program. It stays in its folder, where its imports, relative links and neighbours are.
func moveAside(file string) (string, error) {
	moved := filepath.Join(filepath.Dir(file), "real-"+rand.Text()[:6]+"-"+filepath.Base(file))
	return moved, os.Rename(file, moved)
}

func (s *server) putStub(place string, stub shim.Stub) error {
	script, err := stub.Script(s.executable())
	if err != nil {
		return err
	}
	return s.put(place, script, 0o755)
}

func (s *server) entryFile(ctx context.Context, interpreter string, placement wire.Shim) (string, error) {
	if placement.Path != "" {
		return s.inside(s.program(placement.Path))
	}
	found, err := s.run(ctx, probe.Command{Argv: []string{interpreter, "-c", findModule, placement.Module}})
	if err != nil {
		return "", err
	}
	if found.Exit != 0 {
		return "", fmt.Errorf("%s finds no module %s to run; give its __main__.py under path", placement.Interpreter, placement.Module)
	}
	return s.inside(strings.TrimSpace(found.Stdout))
}

// realCommand runs a program without its shim.
func (s *server) realCommand(program string, args ...string) []string {
	argv := append([]string{s.real[program]}, args...)
	if interpreter := s.interpreters[program]; interpreter != "" {
		return append([]string{interpreter}, argv...)
	}
	return argv
}

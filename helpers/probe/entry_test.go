//go:build linux

package probe_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

func TestProgramsThatAnInterpreterStarts(t *testing.T) {
	node, err := tools.Find("node")
	must(t, err)
	const python = "from __future__ import annotations\nimport os, sys\nprint(os.getpid(), *sys.argv[1:], sys.stdin.read())\nsys.exit(7)\n"
	sources := map[string]string{
		"app/tool/__init__.py": "", "app/tool/__main__.py": "from . import __name__ as package\n" + python[len("from __future__ import annotations\n"):],
		"app/one.py": python, "app/word.mjs": "export const code = 7;",
		"app/cli.mjs": `import {code} from "./word.mjs"; import {readFileSync} from "node:fs";
console.log(process.pid, ...process.argv.slice(2), readFileSync(0, "utf8")); process.exitCode = code;`,
	}
	for command, shim := range map[string]profile.Shim{
		"python3 -m tool":   {Interpreter: "python3", Module: "tool"},
		"python3 -m one":    {Interpreter: "python3", Module: "one"},
		"python3 one.py":    {Interpreter: "python3", Path: "app/one.py"},
		node + " ./cli.mjs": {Interpreter: node, Path: "app/cli.mjs"},
	} {
		t.Run(filepath.Base(command), func(t *testing.T) {
			g := NewWithT(t)
			toy := stacktest.Start(t, variant(t, func(s *profile.Stack) { s.Files, s.Shims = sources, map[string]profile.Shim{"tht": shim} }))
			ended := toy.Spawn("sh", "-c", "cd app; exec env -i PATH=/usr/bin:/bin "+command+" a 'b c' <<E\nin\nE")
			call := toy.Await(probe.KindCall, func(r probe.Record) bool { return slices.Equal(r.Args, []string{"a", "b c"}) })
			g.Expect(call).To(And(HaveField("PID", ended.PID), HaveField("Caller", probe.ByBackend)))
			g.Expect(ended.Output).To(And(HaveField("Exit", 7), HaveField("Stderr", ""), HaveField("Stdout", MatchRegexp(`^%d a b c in\n`, ended.PID))))

			addRule(t, toy, probe.Rule{Args: []string{"broken"}, Reply: &probe.Output{Exit: 3}})
			g.Expect(toy.Spawn("sh", "-c", "cd app; "+command+" broken").Exit).To(Equal(3))
			g.Expect(toy.Probe.Run(t.Context(), probe.Command{Argv: []string{"tht", "own"}, Dir: "app"})).To(HaveField("Stdout", ContainSubstring("own")))
		})
	}
}

func TestAnInterpreterKeepsItsOwnFlags(t *testing.T) {
	node, err := tools.Find("node")
	must(t, err)
	sources := map[string]string{
		"one.py": "import sys\nprint(sys.flags.optimize, *sys.argv[1:])",
		"cli.js": "console.log(process.noDeprecation + 0, process.argv[2])",
	}
	for command, shim := range map[string]profile.Shim{
		"python3 -Om one":                 {Interpreter: "python3", Module: "one"},
		node + " --no-deprecation cli.js": {Interpreter: node, Path: "cli.js"},
	} {
		toy := stacktest.Start(t, variant(t, func(s *profile.Stack) { s.Files, s.Shims = sources, map[string]profile.Shim{"tht": shim} }))
		NewWithT(t).Expect(toy.Spawn("sh", "-c", command+" a").Output).To(HaveField("Stdout", "1 a\n"), command)
	}
}

// Pi is started through rpc-entry, with an agent folder and project settings that would each keep it from the scripted model.
func TestRealPiStartedByNode(t *testing.T) {
	g := NewWithT(t)
	pi, err := tools.Find("pi")
	must(t, err)
	node, err := tools.Find("node")
	must(t, err)
	cli, err := filepath.EvalSymlinks(pi)
	must(t, err)
	toy := stacktest.Start(t, variant(t, func(s *profile.Stack) {
		s.Files = map[string]string{
			"rpc-entry.js": `import("` + filepath.Join(filepath.Dir(cli), "rpc-entry.js") + `");`,
			"own/.pi/settings.json": `{"defaultProvider": "openai", "defaultModel": "gpt-5",
				"compaction": {"enabled": true}, "theme": "light"}`,
		}
		s.Shims = map[string]profile.Shim{"pi": {Interpreter: node, Path: "rpc-entry.js"}}
		s.Show = append(s.Show, filepath.Dir(filepath.Dir(pi)))
	}))
	const commands = `(echo '{"type":"get_state"}'; echo '{"type":"prompt","message":"go"}'; sleep 600)`
	toy.Background("sh", "-c", "cd own; "+commands+" | "+node+" ../rpc-entry.js --agent-dir elsewhere --no-session")
	asked := toy.Await(probe.KindModel, nil)
	g.Expect(string(asked.Schemas["bash"])).To(ContainSubstring(`"command"`))
	toy.Await(probe.KindToPi, func(r probe.Record) bool { return r.PID == asked.PID })
	toy.Await(probe.KindFromPi, func(r probe.Record) bool { return strings.Contains(r.Text, `"autoCompactionEnabled":false`) })
	g.Expect(toy.Probe.ReadFile(t.Context(), "own/.pi/settings.json")).To(MatchJSON(`{"theme": "light"}`))
}

func TestTappedInputIsRecordedAndPassedOn(t *testing.T) {
	toy := start(t)
	addRule(t, toy, probe.Rule{Tap: true, TapInput: true})
	NewWithT(t).Expect(toy.Spawn("sh", "-c", "printf doc | tht cat").Stdout).To(Equal("doc"))
	toy.Await(probe.KindStdin, func(r probe.Record) bool { return r.Text == "doc" })
	toy.Await(probe.KindStdout, func(r probe.Record) bool { return r.Text == "doc" })
}

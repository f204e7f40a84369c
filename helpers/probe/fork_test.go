//go:build linux

package probe_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

// pythonTht runs its last argument, which can use its own module and a library.
const pythonTht = "#!/usr/bin/python3\nimport os, sys, time\nimport own, library\nexec(sys.argv[-1])\n"

// warmUp is enough calls for both servers to have learnt the libraries. A server must not keep its first call's descriptor.
const warmUp = "tht pass 7<notes.txt; tht pass"

func startPython(t *testing.T, more map[string]string, shim profile.Shim) stacktest.Toy {
	toy := stacktest.Start(t, variant(t, func(s *profile.Stack) {
		s.Env = map[string]string{"PORT": "{{port}}", "PATH": "{{root}}/bin:/usr/bin:/bin", "PYTHONPATH": "{{root}}/site-packages:{{root}}/bin"}
		s.Files = map[string]string{"bin/tht": pythonTht, "bin/own.py": "calls = []", "site-packages/library.py": "value = 1"}
		for name, content := range more {
			s.Files[name] = content
		}
		s.Shims = map[string]profile.Shim{"tht": shim}
	}))
	must(t, toy.Probe.AllowForks(t.Context()))
	return toy
}

// call has the backend run a line of shell, and tells whether its last tht call was forked.
func call(t *testing.T, toy stacktest.Toy, line string) (output probe.Output, forked bool) {
	t.Helper()
	output = toy.Spawn("sh", "-c", line).Output
	records, err := toy.Probe.Records(t.Context(), 0, 0)
	must(t, err)
	for _, last := range slices.Backward(records) {
		if last.Kind == probe.KindCall {
			toy.Await(probe.KindExit, func(r probe.Record) bool { return r.PID == last.PID })
			records, err = toy.Probe.Records(t.Context(), last.Seq, 0)
			must(t, err)
			break
		}
	}
	return output, slices.ContainsFunc(records, func(r probe.Record) bool { return r.Kind == probe.KindForked })
}

func TestAForkedCallDoesWhatAColdOneDoes(t *testing.T) {
	g, toy := NewWithT(t), startPython(t, nil, profile.Shim{})
	lines := []string{
		`tht a '' 'b c' "$(printf '\377')" 'print(ascii(sys.argv), __name__, __file__, sys.path, ascii(sys.orig_argv))'`,
		`A=1 B='x=y' tht 'print({k: v for k, v in os.environ.items() if k != "THOTHCHECK_SHIMMED"}); os.system("echo $B")'`,
		`cd bin; umask 027; ulimit -n 99; tht 'print(os.getcwd(), os.getuid(), os.umask(0), os.system("ulimit -n"))'`,
		`echo città | tht 'print(sys.stdin.read()); print("no", file=sys.stderr); sys.exit(7)'`,
		`tht 'own.calls.append(1); library.value += 1; print(own.calls, library.value)'`,
		`tht 'print([name for name in ("socket", "glob", "mmap") if name in sys.modules], sorted(os.listdir("/dev/fd")))'`,
		`tht 'import atexit, threading; atexit.register(print, "last"); threading.Timer(0.05, print, ["late"]).start()'`,
		`tht 'library.file = open("/dev/stdout", "w"); library.file.write("never closed")'`,
		`tht 'print(os.read(3, 99), os.read(8, 99), sorted(os.listdir("/dev/fd")))' 3<notes.txt 8<bin/own.py`,
		`tht 'sys.exit("it went wrong")'`,
		`tht '1/0'`,
		`tht 'os._exit(9)'`,
		`exec tht 'os.abort()'`,
		`exec tht 'os.kill(os.getpid(), 9)'`,
		`exec tht 'raise KeyboardInterrupt'`,
	}
	call(t, toy, warmUp)
	var forkedOutputs []probe.Output
	for _, line := range lines {
		output, forked := call(t, toy, line)
		g.Expect(forked).To(BeTrue(), line)
		forkedOutputs = append(forkedOutputs, output)
	}
	must(t, toy.Probe.Reset(t.Context()))
	must(t, toy.Start(t.Context(), "backend"))
	for i, line := range lines {
		output, forked := call(t, toy, line)
		g.Expect(forked).To(BeFalse(), line)
		g.Expect(forkedOutputs[i]).To(Equal(output), line)
	}
}

func TestOnlyLibrariesStayLoaded(t *testing.T) {
	const loadedAt = "import time\nat = time.monotonic()"
	g, toy := NewWithT(t), startPython(t, map[string]string{
		"site-packages/library.py": loadedAt, "bin/own.py": loadedAt, "site-packages/tht.py": loadedAt, "site-packages/sister.py": loadedAt,
		"site-packages/sister-1.dist-info/RECORD": "sister.py,,\nsister-1.dist-info/direct_url.json,,\n",
	}, profile.Shim{})
	const show = `tht 'import tht, sister; print(library.at, own.at, tht.at, sister.at, set("abcdefghijklmnop"))';`
	output, _ := call(t, toy, strings.Repeat(show, 5))
	calls := strings.Split(output.Stdout, "\n")
	third, fourth, fifth := strings.SplitN(calls[2], " ", 5), strings.SplitN(calls[3], " ", 5), strings.SplitN(calls[4], " ", 5)
	g.Expect(fifth[0]).To(Equal(third[0]))
	for module := 1; module <= 3; module++ {
		g.Expect(fifth[module]).NotTo(Equal(third[module]))
	}
	g.Expect(fourth[4]).NotTo(Equal(third[4]), "a repeated command has the same hash seed")

	must(t, toy.Probe.WriteFile(t.Context(), "bin/own.py", []byte("at = 'edited'"), 0))
	output, _ = call(t, toy, show)
	g.Expect(output.Stdout).To(ContainSubstring("edited"))
}

func TestWhatCannotBeForkedRunsCold(t *testing.T) {
	library := func(source string) map[string]string {
		return map[string]string{"site-packages/library.py": "import os, sys, time\n" + source}
	}
	const control = "a library reads a variable that no call changes"
	for name, files := range map[string]map[string]string{
		control:                          library("import json, random, subprocess, uuid; value = os.getenv('COLOUR')"),
		"a library starts a thread":      library("import threading; threading.Thread(target=time.sleep, args=[60], daemon=True).start()"),
		"a library reads a variable":     library("value = os.getenv('SESSION')"),
		"a library copies the variables": library("value = os.environ.copy()"),
		"a library sets a variable":      library("os.environ['A'] = 'b'"),
		"a library reads the arguments":  library("value = '-v' in sys.argv"),
		"a library prints":               library("print('hello')"),
		"a library keeps a file open":    library("value = open('/dev/null')"),
		"a library reads the checkout":   library("value = open('notes.txt').read()"),
		"a library makes an id":          library("import uuid; value = uuid.uuid4()"),
		"a library imports the target":   library("import own"),
		"a library handles a signal":     library("import signal; signal.signal(signal.SIGTERM, print)"),
		"the target sets what one reads": {
			"site-packages/library.py": "import os; os.getenv('MODE')", "bin/own.py": "import os; os.environ['MODE'] = 'x'"},
		"the target calls hash":          {"bin/own.py": "key = hash('a')"},
		"the target asks for its parent": {"bin/own.py": "import os; parent = os.getppid()"},
		"the target hides a library": {
			"bin/own.py": "import json", "first/json.py": "", "bin/tht": pythonTht + "sys.path.insert(0, 'first')"},
		"tht is not Python": {"bin/tht": "#!/bin/sh\necho ran"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, forked := call(t, startPython(t, files, profile.Shim{}), warmUp+`; SESSION=2 tht 'print("ran")'`)
			NewWithT(t).Expect(output).To(And(HaveField("Stdout", HaveSuffix("ran\n")), HaveField("Stderr", "")))
			NewWithT(t).Expect(forked).To(Equal(name == control))
		})
	}
}

func TestTracedAndDisturbedCallsRunCold(t *testing.T) {
	g, toy := NewWithT(t), startPython(t, nil, profile.Shim{})
	call(t, toy, warmUp)
	write := fmt.Sprintf(`open("%s/file", "w").write("x")`, toy.Values["data"])
	trace, err := toy.Probe.Trace(t.Context(), probe.Command{Argv: []string{"tht", write}}, 0, nil)
	g.Expect(trace.Points, err).To(ContainElement(probe.Point{Call: "write", Target: "file"}))
	addRule(t, toy, probe.Rule{Args: []string{"late"}, Delay: 1})
	for _, line := range []string{"tht late pass", "tht pass <notes.txt"} {
		_, forked := call(t, toy, line)
		g.Expect(forked).To(BeFalse(), line)
	}
}

func TestAForkedCallHasAColdOnesSignalsAndTree(t *testing.T) {
	g, toy := NewWithT(t), startPython(t, nil, profile.Shim{})
	call(t, toy, warmUp)
	// hang starts a call, and returns once that has made a call of its own, whose parent is the first call's pid.
	hang := func(name, before string) (int, <-chan stacktest.Ended) {
		ended := toy.Background("tht", name, before+`; import subprocess; subprocess.Popen(["tht", "of-`+name+`", "time.sleep(600)"],
			stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL); time.sleep(600)`)
		outer := toy.Await(probe.KindCall, func(r probe.Record) bool { return r.Args[0] == name })
		toy.Await(probe.KindForked, func(r probe.Record) bool { return r.PID == outer.PID })
		inner := toy.Await(probe.KindCall, func(r probe.Record) bool { return r.Args[0] == "of-"+name })
		g.Expect(inner.Caller).To(Equal(probe.ByTht))
		g.Expect(processes(t, toy)).To(ContainElement(And(HaveField("PID", inner.PID), HaveField("PPID", outer.PID))))
		return outer.PID, ended
	}
	for name, c := range map[string]struct {
		before string
		signal syscall.Signal
		exit   int
	}{
		"ends":    {"pass", syscall.SIGTERM, 128 + 15},
		"handles": {"import signal; signal.signal(15, lambda *_: sys.exit(3))", syscall.SIGTERM, 3},
		"killed":  {"pass", syscall.SIGKILL, 128 + 9},
	} {
		pid, ended := hang(name, c.before)
		must(t, toy.Probe.Signal(t.Context(), pid, c.signal))
		// The toy answers only once nothing holds the call's pipes.
		g.Expect(<-ended).To(And(HaveField("PID", pid), HaveField("Exit", c.exit)), name)
	}
	pid, _ := hang("orphan", "pass")
	must(t, toy.Probe.Signal(t.Context(), toy.Await(probe.KindStart, nil).PID, syscall.SIGKILL))
	toy.Await(probe.KindStop, nil)
	g.Expect(processes(t, toy)).To(ContainElement(HaveField("PID", pid)))
	must(t, toy.Probe.Kill(t.Context(), "backend"))
	g.Expect(processes(t, toy)).To(BeEmpty())
	g.Expect(run(t, toy, "cat /proc/[0-9]*/comm")).To(And(ContainSubstring("fork-server"), Not(ContainSubstring("fork-of"))))
}

func TestAnInterpreterKeepsItsOptions(t *testing.T) {
	const show = ` 'print(sys.flags.optimize, sys.flags.isolated, sys._xoptions, sys.stdout.write_through, sys.argv[1:-1])'`
	files := map[string]string{"bin/tool.py": "import sys\nexec(sys.argv[-1])"}
	for command, c := range map[string]struct {
		shim profile.Shim
		want string
	}{
		"python3 -u -X a=b -m tool": {profile.Shim{Interpreter: "python3", Module: "tool"}, "0 0 {'a': 'b'} True ['-u']\n"},
		"python3 -IO bin/tool.py":   {profile.Shim{Interpreter: "python3", Path: "bin/tool.py"}, "1 1 {} False ['-u']\n"},
	} {
		toy := startPython(t, files, c.shim)
		for _, wantForked := range []bool{true, false} {
			output, forked := call(t, toy, strings.Repeat(command+" -u"+show+";", 3))
			NewWithT(t).Expect(output).To(Equal(probe.Output{Stdout: strings.Repeat(c.want, 3)}), command)
			NewWithT(t).Expect(forked).To(Equal(wantForked), command)
			addRule(t, toy, probe.Rule{Delay: 1})
		}
	}
}

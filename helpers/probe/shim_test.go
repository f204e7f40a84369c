//go:build linux

package probe_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

func TestShimmedBehavesAsUnshimmed(t *testing.T) {
	toy := start(t)
	addRule(t, toy, probe.Rule{Args: []string{"tapped"}, Tap: true})
	scripts := map[string]string{
		"streams and exit code":      `printf 'in\nno newline' | $P 'cat; echo err >&2; exit 7'`,
		"arguments":                  `$P '' 'two words' '"' 'printf "[%s]" "$@"'`,
		"same pid":                   `export ME=$$; exec $P 'test $$ = $ME && echo same'`,
		"death by signal":            `exec $P 'kill -TERM $$'`,
		"no extra descriptors":       `$P 'ls /proc/self/fd' 5</dev/null`,
		"ignored signal stays so":    `trap '' HUP; $P 'kill -HUP $$; echo alive'`,
		"large input":                `seq -f %0999g 2000 | $P cat | cksum`,
		"closed stdout ends it":      `$P 'exec yes $(printf %0999d 1)' | head -n 1`,
		"closed stdin ends a writer": `yes $(printf %0999d 1) | $P 'head -n 1'`,
		"a child holds the pipe":     `$P '(sleep 0.1; echo late) &' | cat`,
	}
	for name, text := range scripts {
		for _, program := range []string{"tht", "tht tapped", "pi", "pi --mode rpc"} {
			plain := toy.Spawn("sh", "-c", "P='./bin/"+program+"'; "+text)
			shimmed := toy.Spawn("sh", "-c", "P='"+program+"'; "+text)
			if plain.Output != shimmed.Output || plain.Output == (probe.Output{}) {
				t.Errorf("%s, as %s: unshimmed %+v, shimmed %+v", name, program, plain.Output, shimmed.Output)
			}
		}
	}
	toy.Await(probe.KindStdout, func(r probe.Record) bool { return r.Text == "late\n" })
	toy.Await(probe.KindToPi, func(r probe.Record) bool { return r.Text == "no newline" })
}

func TestShimHidesNoLeak(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	toy.Spawn("sh", "-c", `pi --mode rpc 'echo up; exec sleep 600' >/dev/null 2>&1 &`)
	pi := toy.Await(probe.KindFromPi, nil).PID
	g.Expect(processes(t, toy)).To(ContainElement(And(HaveField("PID", pi), HaveField("Program", probe.Pi))))

	must(t, toy.Probe.Kill(t.Context(), "backend"))
	g.Expect(processes(t, toy)).To(BeEmpty(), "an orphan is still the backend's")
	g.Expect(toy.Await(probe.KindExit, nil).PID).To(Equal(pi))
}

func TestPlacements(t *testing.T) {
	link := filepath.Join(target.Checkout, "bin", "linked")
	must(t, os.Symlink("tht", link))
	t.Cleanup(func() { must(t, os.Remove(link)) })
	for name, c := range map[string]struct {
		shim profile.Shim
		call string
	}{
		"path":           {profile.Shim{By: "path"}, "tht"},
		"variable":       {profile.Shim{By: "variable", Variable: "THT_BIN"}, "$THT_BIN"},
		"replace":        {profile.Shim{By: "replace", Path: "bin/tht"}, "./bin/tht"},
		"replace a link": {profile.Shim{By: "replace", Path: "bin/linked"}, "./bin/linked"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			toy := stacktest.Start(t, variant(t, func(s *profile.Stack) { s.Shims = map[string]profile.Shim{"tht": c.shim} }))
			ended, err := toy.Try(t.Context(), "/run?scrub", c.call, "echo real")
			must(t, err)
			g.Expect(ended.Output).To(Equal(probe.Output{Stdout: "real\n"}))
			g.Expect(toy.Await(probe.KindCall, nil)).To(And(HaveField("PID", ended.PID), HaveField("Caller", probe.ByBackend)))
			g.Expect(run(t, toy, "tht 'echo found'")).To(Equal("found\n"))
		})
	}
}

func TestShimOutsideTheCheckoutLeavesTheRealProgramAlone(t *testing.T) {
	g, outside := NewWithT(t), filepath.Join(t.TempDir(), "tht")
	must(t, os.WriteFile(outside, []byte(script), 0o755))
	toy := stacktest.Start(t, variant(t, func(s *profile.Stack) { s.Shims = map[string]profile.Shim{"tht": {By: "replace", Path: outside}} }))
	g.Expect(toy.Spawn(outside, "echo real").Stdout).To(Equal("real\n"))
	toy.Await(probe.KindCall, nil)
	g.Expect(os.ReadFile(outside)).To(BeEquivalentTo(script))
}

func TestRulesChooseTheirCalls(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	reply := func(text string) *probe.Output { return &probe.Output{Stdout: text} }
	call := func(words ...string) string {
		return toy.Spawn(slices.Concat([]string{"tht"}, words, []string{"printf real"})...).Stdout
	}
	addRule(t, toy, probe.Rule{Args: []string{"a", "b"}, Reply: reply("old")})
	newer := addRule(t, toy, probe.Rule{Args: []string{"a", "b"}, Reply: reply("new"), Skip: 1, Times: 1})
	g.Expect([]string{call("b", "a"), call("a", "-c", "b"), call("a", "b"), call("a", "b")}).To(Equal([]string{"real", "old", "new", "old"}))
	toy.Await(probe.KindFault, func(r probe.Record) bool { return r.Rule == newer })

	g.Expect(run(t, toy, "tht a b 'printf real'")).To(Equal("real"), "the harness's own call")
	g.Expect(toy.Spawn("tht", "tht a b 'printf real'").Stdout).To(Equal("real"), "tht's call of itself")

	addRule(t, toy, probe.Rule{Args: []string{"gate"}, Caller: probe.ByPi, Reply: reply("caught")})
	g.Expect(call("gate")).To(Equal("real"))
	g.Expect(toy.Spawn("pi", `sh -c "tht gate true; true"`).Stdout).To(Equal("caught"))

	g.Expect(toy.Spawn("tht", "search", "pack").Output).To(Equal(probe.Output{Stdout: "standing", Exit: 4}))
	toy.Await(probe.KindCall, func(r probe.Record) bool { return r.Standing })
	id := addRule(t, toy, probe.Rule{Args: []string{"search"}, Reply: reply("rule")})
	g.Expect(call("search", "pack")).To(Equal("rule"))
	must(t, toy.Probe.RemoveRule(t.Context(), id))
	g.Expect(call("search", "pack")).To(Equal("standing"))

	addRule(t, toy, probe.Rule{Args: []string{"late"}, AfterReal: true, Reply: &probe.Output{Stderr: "lost", Exit: 1}})
	g.Expect(toy.Spawn("tht", "late", "echo done | tee acted").Output).To(Equal(probe.Output{Stderr: "lost", Exit: 1}))
	g.Expect(toy.Probe.ReadFile(t.Context(), "acted")).To(BeEquivalentTo("done\n"))
}

func TestHangingCallIsTheSpawnedProcess(t *testing.T) {
	for _, stubborn := range []bool{false, true} {
		g, toy := NewWithT(t), start(t)
		addRule(t, toy, probe.Rule{Hang: true, Drip: time.Millisecond, IgnoreTerm: stubborn})
		done := toy.Background("tht", "true")
		pid := toy.Await(probe.KindFault, nil).PID
		must(t, toy.Probe.Signal(t.Context(), pid, syscall.SIGTERM))
		want := syscall.SIGTERM
		if stubborn {
			status, err := toy.Probe.ReadFile(t.Context(), fmt.Sprintf("/proc/%d/status", pid))
			must(t, err)
			var ignored uint64
			_, mask, _ := strings.Cut(string(status), "SigIgn:")
			_, err = fmt.Sscanf(mask, "%x", &ignored)
			must(t, err)
			g.Expect(ignored & (1 << (syscall.SIGTERM - 1))).NotTo(BeZero())
			want = syscall.SIGKILL
			must(t, toy.Probe.Signal(t.Context(), pid, want))
		}
		g.Expect(<-done).To(And(HaveField("PID", pid), HaveField("Output.Exit", 128+int(want))))
	}
}

func TestGrandchildHoldsThePipes(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	addRule(t, toy, probe.Rule{Grandchild: true})
	done := toy.Background("tht", "printf real")
	toy.Await(probe.KindExit, nil)
	left := processes(t, toy)
	g.Expect(left).To(HaveLen(2))
	g.Expect(done).NotTo(Receive())
	must(t, toy.Probe.Signal(t.Context(), left[slices.IndexFunc(left, func(p probe.Process) bool { return p.Service == "" })].PID, syscall.SIGKILL))
	g.Expect((<-done).Output).To(Equal(probe.Output{Stdout: "real"}))
}

func TestRPCRules(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	line := func(command string) string {
		return `{"id":"1","type":"response","command":"` + command + `","success":true,"data":{}}`
	}
	addRule(t, toy, probe.Rule{RPC: "refuse"})
	addRule(t, toy, probe.Rule{RPC: "drop", Silence: true})
	addRule(t, toy, probe.Rule{RPC: "freeze", Freeze: true})
	lines := strings.Fields(line("drop") + " " + line("other") + " " + line("refuse"))
	first, second, _ := strings.Cut(toy.Spawn("pi", "--mode", "rpc", "printf '%s\\n' '"+strings.Join(lines, "' '")+"'").Stdout, "\n")
	g.Expect(first).To(Equal(line("other")))
	g.Expect(second).To(MatchJSON(`{"id":"1","type":"response","command":"refuse","success":false,"error":"refuse was refused by thothcheck"}`))

	toy.Background("pi", "--mode", "rpc", "echo '"+line("freeze")+"'; exec sleep 600")
	pid := toy.Await(probe.KindFault, func(r probe.Record) bool { return strings.Contains(r.Text, "froze") }).PID
	stacktest.Eventually(t, "Pi is stopped", func() bool {
		status, _ := toy.Probe.ReadFile(t.Context(), fmt.Sprintf("/proc/%d/status", pid))
		return strings.Contains(string(status), "(stopped)")
	})
}

func TestRunAndReset(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	g.Expect(toy.Probe.Run(t.Context(), probe.Command{Argv: []string{"no-such-program"}})).
		To(And(HaveField("Exit", 127), HaveField("Stderr", ContainSubstring("no-such-program"))))
	g.Expect(toy.Probe.Run(t.Context(), probe.Command{Argv: []string{"sh", "-c", `cat; echo $X ${PWD##*/}`}, Stdin: "in ", Dir: "bin",
		Env: map[string]string{"X": "x"}})).To(Equal(probe.Output{Stdout: "in x bin\n"}))
	g.Expect(toy.Probe.Signal(t.Context(), os.Getpid(), syscall.SIGCONT)).To(MatchError(ContainSubstring("not a live process of the stack")))

	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = toy.Probe.Run(ctx, sh("tht 'exec sleep 600'; true")) }()
	g.Expect(toy.Await(probe.KindCall, nil).Caller).To(Equal(probe.ByHarness))
	cancel()
	last := toy.Await(probe.KindExit, nil)

	addRule(t, toy, probe.Rule{Hang: true})
	must(t, toy.Probe.Reset(t.Context()))
	g.Expect(processes(t, toy)).To(BeEmpty())
	g.Expect(toy.Probe.Records(t.Context(), 0, 0)).To(BeEmpty())
	must(t, toy.Start(t.Context(), "backend"))
	g.Expect(toy.Spawn("tht", "printf real").Stdout).To(Equal("real"))
	g.Expect(toy.Await(probe.KindOutput, nil)).To(And(HaveField("Text", "toy is up, with no newline"), HaveField("Seq", BeNumerically(">", last.Seq))))
}

func TestAResetRemovesTheConversationsThatPiSaved(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	toy.Spawn("pi", `touch "$PI_CODING_AGENT_DIR/sessions/7.jsonl"`)
	const list = `ls "$PI_CODING_AGENT_DIR/sessions"`
	g.Expect(run(t, toy, list)).To(Equal("7.jsonl\n"))
	must(t, toy.Probe.Reset(t.Context()))
	g.Expect(run(t, toy, list)).To(BeEmpty())
}

func BenchmarkShim(b *testing.B) {
	toy := start(b)
	for name, program := range map[string]string{"shimmed": "tht", "unshimmed": "./bin/tht"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				toy.Spawn(program, "true")
			}
		})
	}
}

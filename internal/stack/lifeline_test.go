package stack_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// run is a run in another process.
type run struct {
	URL, Label, Dir string
	Enter           []string
	cmd             *exec.Cmd
}

// startRun runs the calling test again in a child, which opens a stack and waits to be killed.
func startRun(t *testing.T, keep bool) run {
	stacktest.NeedLinux(t) // left reads /proc
	if path := os.Getenv("STACK_TEST_PROFILE"); path != "" {
		beRun(t, path, keep)
	}
	r := run{cmd: exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")}
	r.cmd.Env, r.cmd.Stderr = append(os.Environ(), "STACK_TEST_PROFILE="+toy(t).Path()), os.Stderr
	_, err := r.cmd.StdinPipe()
	must(t, err)
	output, err := r.cmd.StdoutPipe()
	must(t, err)
	must(t, r.cmd.Start())
	if decoder := json.NewDecoder(output); decoder.Decode(&r) != nil {
		text, _ := io.ReadAll(io.MultiReader(decoder.Buffered(), output))
		t.Fatalf("the child failed: %s", text)
	}
	return r
}

func beRun(t *testing.T, path string, keep bool) {
	p, err := profile.Load(path)
	must(t, err)
	site := stacktest.Open(t, p, stack.Options{Driver: driver(), Keep: keep})
	st := stacktest.Start(t, site)
	r := run{URL: st.URL("backend")}
	r.Label, r.Dir = site.Identity()
	if keep {
		r.Enter, err = st.Keep()
		must(t, err)
		must(t, site.Keep())
	}
	must(t, json.NewEncoder(os.Stdout).Encode(r))
	_, _ = io.ReadAll(os.Stdin)
	os.Exit(1)
}

func (r run) kill(t *testing.T) {
	must(t, r.cmd.Process.Kill())
	_ = r.cmd.Wait()
}

// left lists the run's processes, which all work in its folder, and what it has in the engine.
func (r run) left(t *testing.T) (kinds []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, r.Dir) {
			kinds = append(kinds, "process")
		}
	}
	if driver() == "docker" {
		e, err := engine.Connect()
		must(t, err)
		resources, err := e.List(t.Context(), r.Label)
		must(t, err)
		for _, resource := range resources {
			kinds = append(kinds, resource.Kind)
		}
	}
	return kinds
}

func (r run) runs(t *testing.T) bool {
	return slices.ContainsFunc(r.left(t), func(kind string) bool { return kind == "process" || kind == "container" })
}

// clean names the run, so that the stacks that the user has kept stay.
func (r run) clean(t *testing.T) {
	_, id, _ := strings.Cut(r.Label, "=")
	if err := stack.CleanRun(t.Context(), id, func(string) {}); !errors.Is(err, stack.ErrNoRun) {
		must(t, err)
	}
}

func TestKilledRunEndsByItself(t *testing.T) {
	g, r := NewWithT(t), startRun(t, false)
	r.clean(t)
	g.Expect(answers(r.URL) && r.runs(t)).To(BeTrue(), "Clean spares a live run")

	r.kill(t)
	stacktest.Eventually(t, "nothing of the run runs", func() bool { return !r.runs(t) })
	r.clean(t)
	stacktest.Eventually(t, "the rest has gone", func() bool { // another run's sweep may have got there first
		_, err := os.Stat(r.Dir)
		return err != nil && len(r.left(t)) == 0
	})
}

func TestKeptRunStaysUntilClean(t *testing.T) {
	g, r := NewWithT(t), startRun(t, true)
	r.kill(t)
	next := stacktest.Open(t, toy(t), stack.Options{Driver: driver()})
	_, err := next.NewStack(t.Context(), "postgres")
	must(t, err)
	must(t, next.Close())
	var closed run
	closed.Label, closed.Dir = next.Identity()
	g.Expect(closed.left(t)).To(BeEmpty(), "Close takes the stacks that are still open too")
	g.Expect(closed.Dir).NotTo(BeADirectory())

	g.Expect(answers(r.URL)).To(BeTrue(), "the next run spares a kept one")
	g.Expect(exec.Command(r.Enter[0], append(r.Enter[1:], "tht", "inside")...).CombinedOutput()).To(HaveSuffix("args=inside\n"))

	r.clean(t)
	g.Expect(r.left(t)).To(BeEmpty())
	g.Expect(r.Dir).NotTo(BeADirectory())
}

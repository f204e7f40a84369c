//go:build linux

package probe_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// script stands for both tht and pi: it runs its last argument.
const script = "#!/bin/sh\nfor last; do :; done\neval \"$last\"\n"

var files = map[string]string{
	"bin/tht": script, "bin/pi": script, "notes.txt": "the user's own",
	"thothcheck.yaml": `
name: toy
checkout: .
stack:
  command: [./toy]
  ready: /health
  env: {PORT: "{{port}}", DATA: "{{data}}", DB: "{{db.url}}", PATH: "{{root}}/bin:/usr/bin:/bin"}
replies:
  search: {call: [search, pack], stdout: standing, exit: 4}
`}

var (
	site   *stack.Site
	target *profile.Profile
	must   = stacktest.Must
)

func TestMain(m *testing.M) {
	code := 1
	if err := withSite(func() { code = m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func withSite(run func()) (err error) {
	dir, err := os.MkdirTemp("", "probe-test")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if target, err = stacktest.Checkout(dir, files); err != nil {
		return err
	}
	if err := os.Symlink(dir, filepath.Join(dir, "back")); err != nil {
		return err
	}
	if site, err = stack.Open(context.Background(), target, stack.Options{Driver: "local"}); err != nil {
		return err
	}
	run()
	return site.Close()
}

func start(t testing.TB) stacktest.Toy { return stacktest.Start(t, site) }

// variant is the site with another profile.
func variant(t testing.TB, change func(*profile.Stack)) *stack.Site {
	p := *target
	change(&p.Stack)
	attached, err := stack.Attach(site.Handle(), &p)
	must(t, err)
	return attached
}

func startWithRealPi(t testing.TB) stacktest.Toy {
	pi, err := tools.Find("pi")
	must(t, err)
	node, err := tools.Find("node")
	must(t, err)
	return stacktest.Start(t, variant(t, func(s *profile.Stack) {
		s.Env = map[string]string{"PORT": "{{port}}", "PATH": filepath.Dir(node) + ":{{root}}/bin:/usr/bin:/bin"}
		s.Shims = map[string]profile.Shim{"pi": {Path: pi}}
	}))
}

func addRule(t *testing.T, toy stacktest.Toy, rule probe.Rule) int {
	t.Helper()
	id, err := toy.Probe.AddRule(t.Context(), rule)
	must(t, err)
	return id
}

func processes(t *testing.T, toy stacktest.Toy) []probe.Process {
	t.Helper()
	list, err := toy.Probe.Processes(t.Context())
	must(t, err)
	return list
}

func sh(text string) probe.Command { return probe.Command{Argv: []string{"sh", "-c", text}} }

func run(t *testing.T, toy stacktest.Toy, text string) string {
	t.Helper()
	output, err := toy.Probe.Run(t.Context(), sh(text))
	if must(t, err); output.Exit != 0 {
		t.Fatalf("%s: %+v", text, output)
	}
	return output.Stdout
}

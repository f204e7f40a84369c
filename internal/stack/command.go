package stack

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/mount"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// Command is a command of the target's that needs no stack, but this machine's programs: a linter or a commit hook.
type Command struct {
	// Own is the one folder in which its writes last. It starts in Dir, which lies in Own.
	Own, Dir string
	Argv     []string
	// Env is its whole environment.
	Env map[string]string
	// Needs are further programs and folders of this machine that it may use, and Hidden are paths that it must not see.
	Needs, Hidden []string
}

// Hidden lists the checkout's files that the target must not see on any storage.
func (s *Site) Hidden(ctx context.Context) ([]string, error) {
	found, _, err := s.findHidden(ctx, layout{root: s.profile.Checkout, arch: runtime.GOARCH})
	return found.Hidden, err
}

// Run runs a command as isolated as a local stack is, on either driver. A program that cannot start gives Exit 127.
func (s *Site) Run(ctx context.Context, c Command) (probe.Output, error) {
	v, err := s.newView()
	if err != nil {
		return probe.Output{}, err
	}
	showVariable(v, "PATH", c.Env["PATH"])
	for _, word := range slices.Concat(c.Argv, c.Needs) {
		showWord(v, c.Dir, word)
	}
	for _, path := range c.Needs {
		v.Show(path)
	}
	plan := newPlan(v, []wire.Mount{ownFolder(c.Own)}, c.Hidden, !s.OpenNetwork())
	argv := []string{"/usr/bin/env", "-i"}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		argv = append(argv, name+"="+c.Env[name])
	}
	argv = append(argv, c.Argv...)

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	switch {
	case s.facts.Namespaces:
		dir, err := os.MkdirTemp(s.facts.Dir, "command")
		if err != nil {
			return probe.Output{}, err
		}
		defer func() { _ = removeTree(dir) }()
		if cmd, err = sandboxed(ctx, plan, dir, argv...); err != nil {
			return probe.Output{}, err
		}
	case s.facts.Unisolated:
	case runtime.GOOS == "darwin":
		cmd = exec.CommandContext(ctx, "/usr/bin/sandbox-exec", append([]string{"-p", seatbelt(plan)}, argv...)...)
	default:
		return s.driver.(docker).runAmong(ctx, plan, c.Dir, argv) // The local driver has refused such a machine.
	}
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, []string{}, &stdout, &stderr, time.Second
	err = cmd.Run()
	if cmd.ProcessState != nil {
		err = ctx.Err()
	}
	return probe.Output{Stdout: stdout.String(), Stderr: stderr.String(), Exit: cmd.ProcessState.ExitCode()}, err
}

// runAmong runs a command in a container that has the plan's folders of this machine, for one that denies namespaces.
func (d docker) runAmong(ctx context.Context, plan wire.Sandbox, dir string, argv []string) (probe.Output, error) {
	job := engine.Container{Name: d.name("command", rundir.NewID()), Image: d.facts.Postgres.ID, Argv: argv, Labels: d.labels()}
	bind := func(from, to string, readOnly bool) {
		job.Mounts = append(job.Mounts, mount.Mount{Type: mount.TypeBind, Source: from, Target: to, ReadOnly: readOnly})
	}
	var mounted []string
	for _, m := range plan.Mounts {
		if m.Target == "/etc" { // The engine keeps files of its own there.
			m.Target = "/etc/alternatives"
		}
		if m.Empty {
			plan.Masks = append(plan.Masks, m.Target)
		} else if exists(m.Target) {
			mounted = append(mounted, m.Target)
			bind(m.Target, m.Target, m.Source == "")
		}
	}
	empty, err := os.MkdirTemp(d.facts.Dir, "empty")
	if err != nil {
		return probe.Output{}, err
	}
	for _, path := range plan.Masks {
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			bind(empty, path, true)
		} else if err == nil && info.Mode()&os.ModeSymlink == 0 {
			bind(os.DevNull, path, true)
		}
	}
	for name, target := range plan.Links {
		if !hide.Within(name, append(mounted, "/var/run")...) {
			job.Files = append(job.Files, engine.File{Name: name, Link: target})
		}
	}
	ended, err := d.engine.Run(ctx, fmt.Sprint(os.Getuid(), ":", os.Getgid()), dir, job)
	if err != nil {
		err = fmt.Errorf("this machine denies namespaces, and a container cannot take their place (see --unisolated): %w", err)
	}
	return probe.Output(ended), err
}

// seatbelt is the plan as a profile for macOS's sandbox. There the system's folders stay readable, and those of users do not.
func seatbelt(plan wire.Sandbox) string {
	rules := []string{`(version 1) (allow default) (deny network*) (deny signal) (allow signal (target same-sandbox))`,
		`(deny file-write*) (allow file-write* (subpath "/dev"))`,
		`(deny file-read-data (subpath "/Users") (subpath "/Volumes") (subpath "/private/tmp") (subpath "/private/var/folders"))`}
	for _, m := range plan.Mounts {
		rules = append(rules, fmt.Sprintf("(allow file-read-data (subpath %q))", m.Target))
		if m.Source != "" {
			rules = append(rules, fmt.Sprintf("(allow file-write* (subpath %q))", m.Target))
		}
	}
	for _, path := range plan.Masks {
		rules = append(rules, fmt.Sprintf("(deny file-read-data (subpath %q))", path))
	}
	return strings.Join(rules, "\n")
}

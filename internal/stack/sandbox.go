package stack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
	"github.com/thothcheck/thothcheck/internal/stack/view"
)

// confinement is how a local stack is kept from this machine.
type confinement string

const (
	// byOverlay and byMountedCopy give the stack namespaces, with its own files at the checkout's path.
	byOverlay     confinement = "overlay"
	byMountedCopy confinement = "mounted copy"
	// unisolated is a plain copy of the checkout, on a machine that denies namespaces.
	unisolated confinement = "copy"
)

const cannotIsolate = `this machine cannot isolate a stack (%w), so the target could reach your files and the network. Either:
  - use Docker: give the profile stack.dockerfile or stack.image, and pass --driver docker;
  - allow user namespaces: on Ubuntu, "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"; elsewhere, raise
    user.max_user_namespaces; in a container, start it with --privileged;
  - or pass --unisolated, on a machine that holds and reaches nothing real`

// chooseConfinement tries each way on this machine and on those folders, the best first.
func (l local) chooseConfinement(ctx context.Context, folders []string, note func(string)) error {
	noOverlay := l.tryMounts(ctx, byOverlay, folders)
	if len(l.profile.Stack.Build) > 0 && hide.Within(l.facts.Dir, folders...) {
		noOverlay = errors.New("the build's output would lie in the checkout, with the temporary folder")
	}
	var denied error
	if noOverlay != nil {
		denied = l.tryMounts(ctx, byMountedCopy, folders)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case noOverlay == nil:
		l.facts.Confinement = byOverlay
	case denied == nil:
		l.facts.Confinement = byMountedCopy
		note(fmt.Sprintf("An overlay does not work here (%v), so each stack gets a copy of the checkout, which is slower.", noOverlay))
	case l.profile.Copy().Of != "":
		return fmt.Errorf("this machine denies namespaces (%w), so the copy could run the checkout's own code", denied)
	case l.facts.Unisolated:
		l.facts.Confinement = unisolated
		note(fmt.Sprintf("This machine denies namespaces (%v), so the target is not isolated.", denied))
	default:
		return refusal{fmt.Errorf(cannotIsolate, denied)}
	}
	l.facts.NetworkCut = l.profile.Stack.CutNetwork && l.facts.Confinement != unisolated
	if !l.facts.NetworkCut {
		note("The network is open: " + l.whyOpen() + ".")
	}
	return nil
}

// refusal is an ErrUnsuited for which the machine is to blame, and not the profile.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrUnsuited }

func (l local) whyOpen() string {
	const harm = ", so the target can reach whatever this machine can"
	if l.profile.Stack.CutNetwork {
		return "it cannot be cut without namespaces" + harm
	}
	return "the profile sets stack.cut_network to false" + harm
}

// tryMounts mounts an empty layer over each folder, in namespaces that end at once.
func (s *Site) tryMounts(ctx context.Context, how confinement, folders []string) error {
	dir, err := os.MkdirTemp(s.facts.Dir, "trial")
	if err != nil {
		return err
	}
	defer func() { _ = removeTree(dir) }()
	plan := wire.Sandbox{CutNetwork: s.profile.Stack.CutNetwork}
	for _, folder := range folders {
		m, err := newMount(how, folder, dir)
		if err == nil && how == byOverlay {
			err = whiteout(filepath.Join(m.Source, "hidden"))
		}
		if err != nil {
			return err
		}
		plan.Mounts = append(plan.Mounts, m)
	}
	cmd, err := sandboxed(ctx, plan, dir)
	if err != nil {
		return err
	}
	cmd.Dir = "/"
	if output, err := cmd.CombinedOutput(); errors.Is(err, syscall.ENOSPC) {
		return errors.New("a limit such as user.max_user_namespaces is reached")
	} else if err != nil {
		cause := cmp.Or(errors.Unwrap(err), err).Error()
		return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(output)), "thothcheck probe: "), cause))
	}
	return nil
}

// sandboxed returns the command that runs argv in new namespaces. It keeps the plan in dir.
func sandboxed(ctx context.Context, plan wire.Sandbox, dir string, argv ...string) (*exec.Cmd, error) {
	installed, err := probePath(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	plan.Stage = filepath.Join(dir, "stage")
	planFile := filepath.Join(dir, "sandbox.json")
	cmd := exec.CommandContext(ctx, installed, append([]string{"sandbox", planFile}, argv...)...)
	cmd.SysProcAttr = namespaces(plan.CutNetwork)
	return cmd, errors.Join(os.Mkdir(plan.Stage, 0o700), wire.WriteFile(planFile, plan))
}

// newPlan shows the view around the mounts, but for the hidden files.
func newPlan(v *view.View, mounts []wire.Mount, hidden []string, cutNetwork bool) wire.Sandbox {
	plan := wire.Sandbox{Mounts: slices.Clone(mounts), Links: v.Links(), CutNetwork: cutNetwork}
	var covered, shown []string
	for _, m := range mounts {
		covered = append(covered, m.Target)
	}
	for _, path := range v.Shown() {
		if !hide.Within(path, covered...) && !hide.Within(path, hidden...) {
			shown = append(shown, path)
			plan.Mounts = append(plan.Mounts, wire.Mount{Target: path})
		}
	}
	for _, path := range append(socketFiles(), hidden...) {
		if hide.Within(path, shown...) && !hide.Within(path, covered...) {
			plan.Masks = append(plan.Masks, path)
		}
	}
	for _, dir := range v.SystemHomes() {
		if !hide.Within(dir, covered...) {
			plan.Mounts = append(plan.Mounts, wire.Mount{Target: dir, Empty: true})
		}
	}
	return plan
}

// socketFiles lists this machine's Unix sockets. An overlay cuts them off by itself, but not every folder can have one.
func socketFiles() (files []string) {
	system, _ := procfs.NewDefaultFS()
	table, err := system.NetUNIX()
	if err != nil {
		return nil
	}
	for _, socket := range table.Rows {
		if file, err := filepath.EvalSymlinks(socket.Path); err == nil && filepath.IsAbs(file) {
			files = append(files, file)
		}
	}
	return hide.Outermost(files)
}

// ownFolder is a folder of the run, in which the target's writes are real.
func ownFolder(dir string) wire.Mount { return wire.Mount{Target: dir, Source: dir} }

// filesOf is where a stack whose folder is dir keeps its own files of a folder of this machine.
func filesOf(folder, dir string) string {
	return filepath.Join(dir, fmt.Sprintf("files-%.4x", sha256.Sum256([]byte(folder))))
}

// newMount makes the empty folders of a mount in dir.
func newMount(how confinement, target, dir string) (wire.Mount, error) {
	m := wire.Mount{Target: target, Source: filesOf(target, dir)}
	if err := os.MkdirAll(m.Source, 0o755); err != nil || how != byOverlay {
		return m, err
	}
	m.Work = m.Source + "-work"
	return m, os.Mkdir(m.Work, 0o700)
}

// ownFiles gives a stack, in dir, its own files of each folder, with the build's output and without the hidden files.
func (l local) ownFiles(ctx context.Context, dir string, folders, hidden []string) (mounts []wire.Mount, err error) {
	omit := map[string]bool{l.facts.Dir: true}
	for _, file := range hidden {
		omit[file] = true
	}
	for _, folder := range folders {
		m, err := newMount(l.facts.Confinement, folder, dir)
		if err != nil {
			return nil, err
		}
		if built := filesOf(folder, l.facts.Built); l.facts.Built != "" && exists(built) {
			m.Built = built
		}
		if l.facts.Confinement == byOverlay {
			err = fillUpperLayer(ctx, m, omit)
		} else {
			from := cmp.Or(m.Built, folder)
			omitted := func(path string) bool { return omit[moved(path, from, folder)] }
			err = treeCopy{from: from, to: m.Source, omit: omitted, relink: l.facts.Confinement == unisolated}.run(ctx)
		}
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, m)
	}
	return mounts, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

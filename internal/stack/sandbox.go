package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// confinement is how a local stack is kept from the checkout.
type confinement string

const (
	// byOverlay and byMountedCopy put the stack's own files at the checkout's path, in namespaces.
	byOverlay     confinement = "overlay"
	byMountedCopy confinement = "mounted copy"
	// byCopy is for a machine that denies namespaces. The checkout stays in reach, and so does the network.
	byCopy confinement = "copy"
)

// hostSockets is where a Postgres of this machine listens. A network namespace does not cut a socket that is a file.
const hostSockets = "/run/postgresql"

// chooseConfinement tries each way on this machine and this checkout, the best first, and says what is lost.
func (l local) chooseConfinement(ctx context.Context, note func(string)) (err error) {
	if l.facts.Checkout, err = filepath.EvalSymlinks(l.profile.Checkout); err != nil {
		return &Error{Key: "checkout", Err: err}
	}
	rendered := l.hidePatterns(layout{root: l.facts.Checkout, arch: runtime.GOARCH})
	found, err := hide.Find(ctx, l.facts.Checkout, slices.Concat(slices.Collect(maps.Values(rendered))...), l.facts.Dir)
	if err != nil {
		return &Error{Key: "checkout", Err: err}
	}
	l.warnOfUnmatched(note, rendered, found.Matched)

	l.facts.Confinement = byOverlay
	if noOverlay := l.tryMounts(ctx, byOverlay, append(found.Linked, l.facts.Checkout)); noOverlay != nil {
		denied := l.tryMounts(ctx, byMountedCopy, []string{l.facts.Checkout})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case denied == nil:
			l.facts.Confinement = byMountedCopy
			note(fmt.Sprintf("An overlay does not work here (%v), so each stack gets a copy of the checkout, which is slower.", noOverlay))
		default:
			l.facts.Confinement = byCopy
			note(fmt.Sprintf("This machine denies namespaces (%v), so each stack runs in a copy of the checkout.", denied))
		}
	}
	if l.facts.NetworkCut = l.profile.Stack.CutNetwork && l.facts.Confinement != byCopy; !l.facts.NetworkCut {
		note("The network is open: " + l.whyOpen() + ".")
	}
	return nil
}

func (l local) whyOpen() string {
	const harm = ", so the target can reach whatever this machine can"
	if l.profile.Stack.CutNetwork {
		return "stack.cut_network asks to cut it, but that cannot be done without namespaces" + harm
	}
	return "the profile does not set stack.cut_network" + harm
}

// tryMounts mounts an empty layer over each folder, in namespaces that end at once.
func (l local) tryMounts(ctx context.Context, how confinement, folders []string) error {
	installed, err := probePath(runtime.GOARCH)
	if err != nil {
		return err
	}
	dir := filepath.Join(l.facts.Dir, "trial")
	defer func() { _ = removeTree(dir) }()
	plan := wire.Sandbox{RunDir: l.facts.Dir, CutNetwork: l.profile.Stack.CutNetwork}
	for i, folder := range folders {
		m, err := newMount(how, folder, dir, i)
		if err == nil && how == byOverlay {
			err = whiteout(filepath.Join(m.Source, "hidden"))
		}
		if err != nil {
			return err
		}
		plan.Mounts = append(plan.Mounts, m)
	}
	planFile := filepath.Join(dir, "sandbox.json")
	if err := writeJSON(planFile, plan); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, installed, "sandbox", planFile)
	cmd.SysProcAttr = namespaces(plan.CutNetwork)
	if output, err := cmd.CombinedOutput(); errors.Is(err, syscall.ENOSPC) {
		return errors.New("a limit such as user.max_user_namespaces is reached")
	} else if err != nil {
		cause := cmp.Or(errors.Unwrap(err), err).Error()
		return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(output)), "thothcheck probe: "), cause))
	}
	return nil
}

// mountSource holds a stack's own files of the nth folder. The first is the checkout.
func mountSource(dir string, n int) string { return filepath.Join(dir, "files-"+strconv.Itoa(n)) }

// newMount makes, in dir, the empty folders of the nth mount.
func newMount(how confinement, target, dir string, n int) (wire.Mount, error) {
	m := wire.Mount{Target: target, Source: mountSource(dir, n)}
	if err := os.MkdirAll(m.Source, 0o755); err != nil || how != byOverlay {
		return m, err
	}
	m.Work = filepath.Join(dir, "work-"+strconv.Itoa(n))
	return m, os.Mkdir(m.Work, 0o700)
}

// prepareFiles gives a stack, in dir, its own view of the checkout and of the folders that it links to, without
// the hidden files. The plan is nil where there are no namespaces.
func (l local) prepareFiles(ctx context.Context, st *Stack, dir string, patterns []string) (*wire.Sandbox, error) {
	how := l.facts.Confinement
	found, err := hide.Find(ctx, l.facts.Checkout, patterns, l.facts.Dir)
	if err != nil {
		return nil, err
	}
	plan := &wire.Sandbox{RunDir: l.facts.Dir, CutNetwork: l.facts.NetworkCut}
	var folders []string
	for _, folder := range append([]string{l.facts.Checkout}, found.Linked...) {
		// A linked folder may be huge, so it is copied only if it must be.
		if how == byOverlay || folder == l.facts.Checkout || slices.ContainsFunc(found.Hidden, func(file string) bool { return hide.Within(file, folder) }) {
			m, err := newMount(how, folder, dir, len(folders))
			if err != nil {
				return nil, err
			}
			plan.Mounts, folders = append(plan.Mounts, m), append(folders, folder)
		}
	}
	omit := map[string]bool{l.facts.Dir: true}
	for _, file := range found.Hidden {
		if omit[file] = true; !hide.Within(file, folders...) {
			plan.Masks = append(plan.Masks, file)
		} else if how == byCopy {
			st.hidden = append(st.hidden, inCopy(plan.Mounts, file))
		} else {
			st.hidden = append(st.hidden, file)
		}
	}
	if plan.CutNetwork {
		plan.Masks = append(plan.Masks, hostSockets)
	}
	for _, m := range plan.Mounts {
		switch how {
		case byOverlay:
			st.writable, err = append(st.writable, m.Target), fillUpperLayer(ctx, m, omit)
		case byMountedCopy:
			st.writable, err = append(st.writable, m.Target), copyTree(ctx, m, omit, os.Readlink)
		case byCopy:
			st.writable, err = append(st.writable, m.Source), copyTree(ctx, m, omit, relinker(plan.Mounts, omit))
		}
		if err != nil {
			return nil, err
		}
	}
	if how == byCopy {
		return nil, nil
	}
	return plan, nil
}

func writeJSON(file string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

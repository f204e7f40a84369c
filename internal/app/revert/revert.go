// Package revert makes copies of a checkout that lack a fix. In the checkout itself it runs only git's plumbing for reading,
// which never refreshes the index.
package revert

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/git"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Repo is the folder that holds a checkout's history.
type Repo struct {
	// Top is the repository's top folder, and Head its commit. For a checkout in no repository, Top is the checkout.
	Top, Head string
}

// Open finds a checkout's repository. A folder that merely lies inside some other repository has none.
func Open(ctx context.Context, checkout string) Repo {
	tracked, _ := git.Run(ctx, checkout, "", "ls-tree", "--name-only", "HEAD")
	said, err := git.Run(ctx, checkout, "", "rev-parse", "HEAD", "--show-toplevel")
	if head, top, _ := strings.Cut(said, "\n"); err == nil && tracked != "" {
		return Repo{Top: strings.TrimSuffix(top, "\n"), Head: head}
	}
	top, _ := filepath.EvalSymlinks(checkout) // The profile has seen that it is there.
	return Repo{Top: top}
}

// Edits is a hash of the uncommitted edits to the checkout's tracked files, or empty if there are none.
func Edits(ctx context.Context, checkout string) string {
	if diff, _ := git.Run(ctx, checkout, "", "diff-index", "--patch", "--binary", "HEAD", "--", "."); diff != "" {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(diff)))
	}
	return ""
}

// Commits returns the ids of those that the revisions name, each before its parents. A revision may be a range, A..B.
func (r Repo) Commits(ctx context.Context, revisions ...string) ([]string, error) {
	if r.Head == "" {
		return nil, fmt.Errorf("%s is not in a git repository", r.Top)
	}
	var named []string
	for _, revision := range revisions {
		ids, err := git.Run(ctx, r.Top, "", "rev-list", "--no-walk", "--end-of-options", revision, "--")
		if err != nil || ids == "" {
			return nil, fmt.Errorf("%s has no commit %q; if it is a shallow clone, fetch its whole history", r.Top, revision)
		}
		named = append(named, strings.Fields(ids)...)
	}
	history, err := git.Run(ctx, r.Top, "", append([]string{"rev-list", "--topo-order"}, named...)...)
	return slices.DeleteFunc(strings.Fields(history), func(id string) bool { return !slices.Contains(named, id) }), err
}

// Change is how a copy is to differ from the present tree.
type Change struct {
	// Before is a commit to go back to. Otherwise the patch, and then each of the commits, is taken out.
	Before  string
	Patch   string
	Commits []string
}

// Copy copies the repository's folder to dir, with its untracked files and uncommitted edits, and makes the change there.
func (r Repo) Copy(ctx context.Context, dir string, change Change) error {
	if r.Head != "" {
		if _, err := git.Run(ctx, r.Top, "", "clone", "--quiet", "--no-hardlinks", "--no-checkout", "--template=", ".", dir); err != nil {
			return err
		}
	}
	if err := stack.CopyCheckout(ctx, r.Top, dir); err != nil {
		return fmt.Errorf("copying the checkout: %w", err)
	}
	c := &copied{ctx: ctx, dir: dir}
	if r.Head != "" {
		c.git("", "update-ref", "--no-deref", "HEAD", r.Head)
		c.git("", "reset", "--quiet")
		c.commit()
	}
	if change.Before != "" {
		c.git("", "reset", "--hard", change.Before)
	}
	if change.Patch != "" {
		c.unapply("the patch", change.Patch)
	}
	for _, id := range change.Commits {
		c.revert(id)
	}
	return c.err
}

// copied is a copy in the making. After its first error it does nothing.
type copied struct {
	ctx context.Context
	dir string
	err error
}

func (c *copied) git(input string, args ...string) (output string) {
	if c.err == nil {
		output, c.err = git.Run(c.ctx, c.dir, input, args...)
	}
	return output
}

func (c *copied) commit() {
	c.git("", "commit", "--all", "--allow-empty", "--message", "The tree so far")
}

// revert follows a file that has moved since. It gives up on an edit of a neighbouring line, which a patch gets past.
func (c *copied) revert(id string) {
	c.commit()
	if c.err != nil {
		return
	}
	if _, conflict := git.Run(c.ctx, c.dir, "", "revert", "--no-edit", "--mainline", "1", id); conflict != nil {
		c.git("", "reset", "--hard")
		c.unapply(fmt.Sprintf("commit %.7s", id), c.git("", "diff-tree", "--patch", "--binary", id+"^", id))
	}
}

func (c *copied) unapply(what, patch string) {
	if c.err != nil {
		return
	}
	c.git(patch, "apply", "--reverse", "--ignore-whitespace", "-C1")
	if c.err != nil {
		c.err = fmt.Errorf("%s does not come out of the present tree; give a patch that does: %w", what, c.err)
	}
}

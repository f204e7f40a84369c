package bind

import (
	"context"
	"errors"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// fix learns what it can from the target, and adds it to the profile's file. A stack that does not start is left for
// the trials to explain.
func (e *examination) fix(ctx context.Context, site *stack.Site) error {
	path := e.profile.Path()
	if site.OpenNetwork() {
		return errors.New("--fix tries routes and commands whose purpose it does not know, so the stack must be cut off: " +
			"set stack.cut_network to true, on a machine that allows namespaces, or use the docker driver")
	}
	draft, err := profile.Load(path)
	if err != nil {
		return err
	}
	e.print("\nLearning from the target")
	stacks := pool.New(site, draft)
	stacks.Forks = true
	lines, learnErr := learn(ctx, stacks, e.line)
	if err := errors.Join(stacks.Close(), ctx.Err()); err != nil {
		return err
	}
	if learnErr != nil {
		e.line("note", "stack", "nothing was learnt, since the stack did not start")
		return nil
	}
	left, err := Write(path, lines, Private(append(site.Secrets(), e.profile.Secrets()...), site.Driver() == "local"))
	if err != nil {
		return err
	}
	for _, line := range left {
		why := e.profile.Where(line.Key) + " says otherwise, or this holds a secret or a real path"
		e.line("note", line.Key, "not written, since "+why+". It worked:\n"+line.YAML())
	}
	e.print(fmt.Sprintf("\nNew bindings in %s: %d. What is left follows.", path, len(lines)-len(left)))
	fixed, err := profile.Load(path)
	if err == nil {
		*e.profile = *fixed // The site holds the same profile, and makes its next stacks from it.
	}
	return err
}

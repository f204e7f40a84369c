package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// coldVariable, when it is 1, has every tht call start a process of its own.
const coldVariable = "THOTHCHECK_NO_FORK"

// Boot gives the lease a stack in its seeded state, under a newly started backend.
func (l *Lease) Boot(ctx context.Context) error {
	if err := l.boot(ctx); err != nil || !l.pool.Forks || os.Getenv(coldVariable) == "1" {
		return err
	}
	return l.Stack.Probe.AllowForks(ctx)
}

// Forked reports whether a fork server has made any of the lease's calls.
func (l *Lease) Forked() bool { return l.Journal != nil && l.Journal.forked.Load() }

func (l *Lease) boot(ctx context.Context) (err error) {
	p := l.pool
	if err := p.broken[l.Storage]; err != nil {
		return err
	}
	if l.postgresPID, err = p.site.Health(ctx); err != nil {
		return l.countLoss(err)
	}
	if held := p.stacks[l.Storage]; held != nil {
		if !held.suspect && held.rewind(ctx) == nil {
			l.attach(ctx, held)
			return held.Start(ctx, binding.Backend)
		}
		delete(p.stacks, l.Storage)
		if err := held.Close(); err != nil {
			return err
		}
	}
	err = l.bootNew(ctx, p.site.NewStack)
	// A role belongs to the whole server, so a target can create it there only once.
	if held := p.stacks[l.Storage]; err != nil && held != nil && p.site.HasTargetsRoles(ctx) {
		l.Close()
		err = cmp.Or(held.Close(), l.bootNew(ctx, p.site.NewStackApart))
	}
	p.broken[l.Storage] = err
	return err
}

func (l *Lease) bootNew(ctx context.Context, newStack func(context.Context, string) (*stack.Stack, error)) error {
	p := l.pool
	if OneStackAtATime(p.site, p.profile) {
		if err := p.Close(); err != nil {
			return err
		}
	}
	started, err := newStack(ctx, l.Storage)
	if err != nil {
		return err
	}
	held := &seeded{Stack: started}
	p.stacks[l.Storage] = held
	l.attach(ctx, held)
	if _, key := l.Profile.Operation(string(op.Seed), l.Storage); key != "" {
		if reply, err := l.Run(ctx, binding.Call{Operation: string(op.Seed)}); err != nil {
			return err
		} else if !reply.OK {
			return &binding.Error{Key: reply.Key, Problem: "a step that should work did not", Reply: &reply}
		}
	}
	if err := held.Start(ctx, binding.Backend); err != nil {
		return err
	}
	// Taken after the first start, since a backend may create its own tables and folders.
	if held.baseline, err = held.Probe.Snapshot(ctx); err != nil {
		return err
	}
	if err := l.proveStorage(ctx); err != nil {
		return err
	}
	l.Close()
	if err := held.rewind(ctx); err != nil {
		return err
	}
	l.attach(ctx, held)
	return held.Start(ctx, binding.Backend)
}

// proveStorage stores a session, and looks where it lands. If none can be stored there is nothing to prove, and
// each check of stored state says why.
func (l *Lease) proveStorage(ctx context.Context) error {
	question := "Where is " + evidence.Nonce() + " stored?"
	reply, err := l.Run(ctx, binding.Call{Operation: string(op.CreateSession), With: profile.Values{"question": question}})
	if _, isBinding := errors.AsType[*binding.Error](err); isBinding || err == nil && !reply.OK {
		return nil
	}
	found, findErr := l.Stack.Probe.Find(ctx, question)
	if err = cmp.Or(err, findErr); err != nil {
		return err
	}
	switch key := "stack.storage." + l.Storage; {
	case l.Storage == "postgres" && len(found.Tables) == 0:
		return &stack.Error{Key: key,
			Err: fmt.Errorf("the stack is not on postgres storage: a new session is in no table, and in the files %q", found.Files)}
	case l.Storage == "files" && len(found.Files) == 0 && len(found.Tables) > 0:
		return &stack.Error{Key: key,
			Err: fmt.Errorf("the stack is not on file storage: a new session is in no state folder, but in the tables %q", found.Tables)}
	}
	return nil
}

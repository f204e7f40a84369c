// Package doctor tries every binding of a profile against the live target, and explains those that fail.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/report"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	"github.com/thothcheck/thothcheck/internal/app/learn"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

// examination is one run of the doctor.
type examination struct {
	suite   spec.Suite
	profile *profile.Profile
	out     io.Writer
	cleaner report.Cleaner
	partial bool
	// failed holds the names of the trials that failed or could not be tried, and told the keys explained so far.
	failed, told []string
	problems     int
}

// Options are the choices of one examination.
type Options struct {
	Suite  spec.Suite
	Driver string
	// Only names the trials to make, beside those that they need. None means all.
	Only []string
	// Fix first adds to the profile's file the bindings that can be learnt from the target.
	Fix bool
	Out io.Writer
}

// Run examines the target, and reports whether everything works.
func Run(ctx context.Context, p *profile.Profile, options Options) (bool, error) {
	onFiles, onPostgres, err := selectTrials(options.Suite, options.Only)
	if err != nil {
		return false, err
	}
	if options.Fix {
		if err := learn.Writable(p.Path()); err != nil {
			return false, err
		}
	}
	e := &examination{suite: options.Suite, profile: p, out: options.Out, partial: len(options.Only) > 0}
	e.cleaner.Hide(p.Secrets()...)
	e.heading("This machine")
	for _, tool := range []string{"chromium", "ruff"} {
		// The lint trial looks for the target's own ruff, so this machine's is not a must.
		if path, err := tools.Find(tool); err == nil {
			e.line("ok", tool, path)
		} else {
			e.line("note", tool, err.Error())
		}
	}
	site, err := stack.Open(ctx, p, stack.Options{Driver: options.Driver, Hasty: true, Note: func(note string) { e.line("note", "driver", note) }})
	if errors.Is(err, stack.ErrUnsuited) {
		return false, err
	} else if err != nil {
		e.explain("stack", thoth.Classify(err))
		return e.conclude(), ctx.Err()
	}
	e.cleaner.Hide(site.Secrets()...)
	if options.Fix {
		if err := e.fix(ctx, site); err != nil {
			return false, errors.Join(err, site.Close())
		}
	}
	pool := thoth.NewPool(site, p)
	e.heading("Bindings on file storage")
	e.examine(ctx, pool, "files", onFiles)
	if _, lacks := p.Lacks[profile.Postgres]; !lacks && len(onPostgres) > 0 && ctx.Err() == nil {
		e.heading("Bindings on Postgres storage")
		e.failed = nil
		e.examine(ctx, pool, "postgres", onPostgres)
	}
	err = errors.Join(pool.Close(), site.Close(), ctx.Err())
	return err == nil && e.conclude(), err
}

func (e *examination) examine(ctx context.Context, pool *thoth.Pool, storage string, trials []trial) {
	v := &visit{App: pool.App(storage, 1)}
	defer v.Close()
	for _, next := range trials {
		blocker := slices.IndexFunc(next.after, func(name string) bool { return slices.Contains(e.failed, name) })
		reason, lacks := e.profile.Lacks[next.part]
		switch {
		case ctx.Err() != nil || slices.Contains(e.failed, "stack"):
			return
		case lacks:
			e.line("skip", next.name, "the target lacks it: "+reason)
		case next.optional && !v.Op(op.Name(next.name)).Bound():
			e.line("skip", next.name, "not bound")
		case blocker >= 0:
			e.failed = append(e.failed, next.name)
			e.line("wait", next.name, "needs "+next.after[blocker])
		default:
			e.try(ctx, pool, v, next)
		}
	}
}

func (e *examination) try(ctx context.Context, pool *thoth.Pool, v *visit, next trial) {
	var err error
	if v.said, v.warns = next.shows, false; next.run != nil {
		err = thoth.Catch(func() { next.run(ctx, v) })
	} else {
		v.Close()
		var result verdict.Result
		if result, err = e.suite.Rehearse(ctx, next.scene.ID, pool.App(v.Storage, 1)); result.Status == verdict.Skipped {
			e.failed = append(e.failed, next.name)
			v.said, v.warns = result.Reason+"; try it again once the target is fixed", true
		}
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		e.failed = append(e.failed, next.name)
		e.explain(next.name, err)
	case v.warns:
		e.line("warn", next.name, v.said)
	default:
		e.line("ok", next.name, v.said)
	}
}

func (e *examination) conclude() bool {
	switch {
	case e.problems == 0 && e.partial:
		e.print("\nThese bindings work. `thothcheck doctor` alone tries them all.")
	case e.problems == 0:
		e.print("\nEvery binding works. `thothcheck run` gives the verdict.")
	case e.problems == 1:
		e.print("\n1 problem. Mend it, and run doctor again.")
	default:
		e.print(fmt.Sprintf("\n%d problems. Mend the first, since later ones may follow from it, and run doctor again.", e.problems))
	}
	return e.problems == 0
}

func (e *examination) heading(text string) {
	e.print("\n" + text)
}

func (e *examination) line(status, name, text string) {
	e.print(strings.TrimRight(fmt.Sprintf("  %-4s  %-24s %s", status, name, e.indented(text, 33)), " "))
}

// indented cleans a target's text, and keeps its further lines from passing as the doctor's own.
func (e *examination) indented(text string, columns int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = e.cleaner.Text(line)
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", columns))
}

func (e *examination) print(text string) {
	_, _ = fmt.Fprintln(e.out, text) // There is nowhere else to say that the output has gone.
}

// Package bind ties a profile to a target. Init drafts one from the checkout's text, and runs none of its code. Doctor
// proves each binding on the live target, and with Fix first searches for those that are missing. All three follow the
// table in table.go.
package bind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// examination is one run of the doctor.
type examination struct {
	Options
	profile *profile.Profile
	cleaner report.Cleaner
	// told holds the keys explained so far.
	told     []string
	problems int
	// unjudged counts the cases that a run could not judge.
	unjudged int
}

// Options are the choices of one examination.
type Options struct {
	Suite spec.Suite
	// Scenarios are those under the profile's checks.
	Scenarios []scenario.Scenario
	Driver    string
	// Unisolated lets the target run on a machine that cannot isolate it.
	Unisolated bool
	// Only names the trials to make, beside those that they need. None means all.
	Only []string
	// Fix first adds to the profile's file the bindings that can be learnt from the target.
	Fix bool
	Out io.Writer
}

// Doctor examines the target, and reports whether everything works.
func Doctor(ctx context.Context, p *profile.Profile, options Options) (bool, error) {
	trials, err := selectTrials(options.Suite, options.Only)
	if err != nil {
		return false, err
	}
	if options.Fix {
		if err := Writable(p.Path()); err != nil {
			return false, err
		}
	}
	e := &examination{Options: options, profile: p}
	e.cleaner.Hide(p.Secrets()...)
	e.print("\nThis machine")
	for _, tool := range []string{"chromium", "ruff"} {
		// The lint trial looks for the target's own ruff, so this machine's is not a must.
		if path, err := tools.Find(tool); err == nil {
			e.line("ok", tool, path)
		} else {
			e.line("note", tool, err.Error())
		}
	}
	site, err := stack.Open(ctx, p, stack.Options{Driver: options.Driver, Unisolated: options.Unisolated, Hasty: true,
		Note: func(note string) { e.line("note", "driver", note) }})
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
	if _, lacks := p.Lacks[profile.Postgres]; lacks {
		trials = keep(trials, func(t *trial) bool { return t.storage != profile.Postgres })
	}
	err = errors.Join(e.round(ctx, site, trials), site.Close())
	if err == nil && len(e.Only) == 0 {
		e.examineScenarios()
	}
	return err == nil && e.conclude(), err
}

func (e *examination) conclude() bool {
	switch {
	case e.problems == 0 && len(e.Only) > 0:
		e.print("\nThese bindings work. `thothcheck doctor` alone tries them all.")
	case e.problems == 0:
		e.print("\nEvery binding works. `thothcheck run` gives the verdict.")
	case e.problems == 1:
		e.print("\n1 problem. Mend it, and run doctor again.")
	default:
		e.print(fmt.Sprintf("\n%d problems. Mend the first, since later ones may follow from it, and run doctor again.", e.problems))
	}
	if e.unjudged > 0 {
		e.print(fmt.Sprintf("Cases that a run would leave unjudged: %d. Bind or waive each one that is marked so above.", e.unjudged))
	}
	isGuess := func(key string) bool { return strings.HasPrefix(key, "operations.") && e.profile.Inherited(key) }
	if !e.Fix && slices.ContainsFunc(e.told, isGuess) {
		e.print("`thothcheck doctor --fix` can learn most bindings from the target.")
	}
	return e.problems == 0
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
	_, _ = fmt.Fprintln(e.Out, text) // There is nowhere else to say that the output has gone.
}

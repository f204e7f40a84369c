package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/revert"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// otherTree is the present tree without the fixes of some findings.
type otherTree struct {
	name     string
	findings []string
	change   revert.Change
}

func (a *App) proveCommand() *cobra.Command {
	f := runFlags{out: defaultOut, repeat: 1, tier: string(catalog.Required)}
	var before string
	cmd := &cobra.Command{
		Use:   "prove [FINDING...]",
		Short: "Show that each pass could have failed, on your own code",
		Long: "Run each finding's required checks on the present tree, and on a copy without its fix: the revision of\n" +
			"--before, or else the present tree less what the profile lists under fixes. The checkout is only read.\n\n" +
			"Exit codes: 0 all fixed and proved, 1 one is still failing, 2 bad input, 3 one is not proved.",
		Example:           "  thothcheck prove --before v1.4.0\n  thothcheck prove 3.1 4.4",
		ValidArgsFunction: a.completeIDs,
		RunE: func(cmd *cobra.Command, ids []string) (err error) {
			if slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(id, "/") }) {
				return errors.New("prove takes whole findings, such as 4.4")
			}
			if f.trees, err = a.otherTrees(cmd.Context(), f.target, before, ids); err != nil {
				return err
			}
			ids = nil
			for _, tree := range f.trees {
				ids = append(ids, tree.findings...)
			}
			_, err = a.run(cmd.Context(), f, ids)
			return err
		},
	}
	f.register(cmd)
	cmd.Flags().StringVar(&before, "before", "", "a git `revision` that has none of the fixes, such as the one that was audited")
	return cmd
}

// otherTrees plans the trees for the findings, or with none for all that can be proved. It refuses bad input before anything runs.
func (a *App) otherTrees(ctx context.Context, flags targetFlags, before string, ids []string) (trees []otherTree, err error) {
	if a.IsReference(flags.name) {
		return nil, errors.New("a proof needs a checkout of your own, and the reference is built in")
	}
	t, err := a.open(ctx, flags)
	if err != nil {
		return nil, err
	}
	p, repo := t.profile, revert.Open(ctx, t.profile.Checkout)
	if before != "" {
		return a.treeBefore(ctx, repo, before, ids)
	}
	if len(ids) == 0 {
		ids = slices.Sorted(maps.Keys(p.Fixes))
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%s lists no fixes; add them, or use `prove --before REV`", p.Path())
	}
	for _, id := range ids {
		tree, err := a.treeWithout(ctx, repo, id, p.Fixes[id])
		if err != nil {
			return nil, fmt.Errorf("%s: fixes: %s: %w", p.Where("fixes"), id, err)
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

func (a *App) treeBefore(ctx context.Context, repo revert.Repo, before string, ids []string) ([]otherTree, error) {
	commits, err := repo.Commits(ctx, before)
	if err != nil {
		return nil, fmt.Errorf("--before: %w", err)
	} else if strings.Contains(before, "..") {
		return nil, errors.New("--before takes one revision, not a range")
	}
	tree := otherTree{name: fmt.Sprintf("at %.7s", commits[0]), findings: ids, change: revert.Change{Before: commits[0]}}
	for _, finding := range a.Findings {
		if len(ids) == 0 && finding.IsDefect() {
			tree.findings = append(tree.findings, finding.ID)
		}
	}
	return []otherTree{tree}, nil
}

func (a *App) treeWithout(ctx context.Context, repo revert.Repo, id string, fix profile.Fix) (tree otherTree, err error) {
	if _, err := catalog.Lookup(a.Findings, id); err != nil {
		return tree, err
	}
	if strings.Contains(id, "/") || fix.Patch == "" && len(fix.Commits) == 0 {
		return tree, errors.New("give the commits or the patch that fixed the whole finding")
	}
	var parts []string
	if fix.Patch != "" {
		patch, err := os.ReadFile(fix.Patch)
		if err != nil {
			return tree, err
		}
		tree.change.Patch, parts = string(patch), []string{filepath.Base(fix.Patch)}
	}
	if len(fix.Commits) > 0 {
		tree.change.Commits, err = repo.Commits(ctx, fix.Commits...)
	}
	for _, commit := range tree.change.Commits {
		parts = append(parts, commit[:7])
	}
	tree.name, tree.findings = "without "+strings.Join(parts, ", "), []string{id}
	return tree, err
}

// prove adds to a judged report what the checks that pass in it do on the other trees, and judges it again.
func (a *App) prove(ctx context.Context, r *report.Report, t *target, trees []otherTree, plan runner.Plan) {
	began := time.Now()
	for _, tree := range trees {
		plan.Checks = nil
		for _, id := range r.ToProve(tree.findings, tree.name) {
			selected, _ := catalog.Select(a.Findings, []string{id}, "") // The id is the catalog's own.
			plan.Checks = append(plan.Checks, selected...)
		}
		if plan.Checks == nil || ctx.Err() != nil {
			continue
		}
		a.say("\nOn the tree %s, where %s should fail:", tree.name, strings.Join(tree.findings, " "))
		plan.Enough = func(results []verdict.Result) bool { return r.SetWithout(results, tree.findings) }
		results, err := a.judgeOtherTree(ctx, r, *t, tree, plan)
		if err != nil && ctx.Err() == nil {
			a.say("%v", err)
			for _, check := range plan.Checks {
				results = append(results, verdict.Result{Check: check.ID, Status: verdict.Inconclusive, Reason: a.cleaner.Text(err.Error())})
			}
		}
		r.SetWithout(results, tree.findings)
	}
	for i, finding := range a.Findings {
		if finding.IsDefect() && r.Findings[i].Proof == nil {
			r.LeftOut = report.WithOmission(r.LeftOut, "These findings were not tried without their fixes.", finding.ID)
		}
	}
	r.Seconds, r.Interrupted = r.Seconds+time.Since(began).Round(time.Millisecond).Seconds(), ctx.Err() != nil
	r.Judge()
}

// judgeOtherTree runs the plan once on a copy of the target, with the present tree's profile, driver, storages and seed.
func (a *App) judgeOtherTree(ctx context.Context, r *report.Report, t target, tree otherTree, plan runner.Plan) ([]verdict.Result, error) {
	t.driver = r.Target.Driver
	if t.driver == "docker" && t.profile.Stack.Image != "" {
		return nil, fmt.Errorf("%s: stack.image is built already; give stack.dockerfile in its place", t.profile.Where("stack.image"))
	}
	scratch, remove, err := rundir.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	repo := revert.Open(ctx, t.profile.Checkout)
	place := profile.Copy{Of: repo.Top, At: filepath.Join(realPath(scratch), filepath.Base(repo.Top))}
	if err := repo.Copy(ctx, place.At, tree.change); err != nil {
		return nil, err
	}
	t.profile = t.profile.In(place)
	other := &report.Report{Seed: r.Seed, Repeat: 1, Storages: r.Storages}
	outcome, err := a.judge(ctx, other, &t, plan.Checks, plan)
	r.Cost.Add(other.Cost)
	return outcome.Results, err
}

package suites

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/source"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// plantedCode breaks each of the four rules that the audit counted, once.
const plantedCode = `

def test_planted_by_thothcheck():
    import colorsys as planted_import
    planted_unused = 1
    print(f"planted"); print(2)
`

// unusedNames is well formatted, so that only a linter has a reason to refuse it.
const unusedNames = `

def test_planted_by_thothcheck():
    import colorsys as planted_import

    planted_unused = 1
`

var unusedRules = regexp.MustCompile(`F401|F841|planted_import|planted_unused`)

var plantedRules = []string{"E702", "F401", "F541", "F841"}

var lintErrors = Define(About{
	ID: "6.2", Severity: Low, Title: "ruff reports errors in the harness's tests",
	Harm:   "The tests hold lint errors that nothing stops, so a new and real one, such as an unused result, goes unseen among them.",
	Where:  "harness/tests",
	Method: "Real ruff runs on a scratch copy of the checkout, with the target's configuration. A project that selects no rules gets those that ruff had by default at the audit, since newer versions leave out E702. Errors of the audit's four kinds are then planted in a new test file and in each existing one, and must all be reported. The pre-commit command, if bound, must accept a clean file, and refuse it because of ruff once it has errors.",
	Blind:  "Errors hidden by a noqa comment on their own line, and whether developers have the pre-commit hook installed.",
	Fix:    "Run ruff check --fix, split the lines with semicolons by hand, and run ruff before each commit.",
}, Needs{Key("lint")},

	Required("tests-are-clean", "ruff reports nothing in the tests",
		func(ctx context.Context, app *thoth.App) {
			project := source.Copy(ctx, app)
			defer project.Remove()
			found := project.Lint(ctx)
			Then("ruff reports nothing", func() { Expect(found).To(BeEmpty(), Observed("%d errors: %s", len(found), history.Few(found))) })
		}).Offline().TriedByDoctor(Trial{Name: "lint"}),

	Required("planted-errors-reported", "ruff still reports each kind of error in every test file",
		func(ctx context.Context, app *thoth.App) {
			project := source.Copy(ctx, app)
			defer project.Remove()
			files := append(project.TestFiles(), project.NewTestFile())
			When("one error of each kind is planted in every test file", func() {
				for _, file := range files {
					project.Append(file, plantedCode)
				}
			})
			found := project.Lint(ctx)
			var unreported []string
			for _, file := range files {
				for _, rule := range plantedRules {
					if !slices.ContainsFunc(found, func(d source.Diagnostic) bool { return d.File == file && d.Code == rule }) {
						unreported = append(unreported, fmt.Sprint(rule, " in ", file))
					}
				}
			}
			Then("ruff reports each of them", func() {
				Expect(unreported).To(BeEmpty(), Observed("it does not report %s", history.Few(unreported)))
			})
		}).Offline(),

	Required("pre-commit-refuses", "the pre-commit command refuses a test file with errors",
		func(ctx context.Context, app *thoth.App) {
			project := source.Copy(ctx, app)
			defer project.Remove()
			Given("the pre-commit command accepts a clean test file in a clean checkout", func() {
				project.CommitClean(ctx)
				project.Append(project.NewTestFile(), source.CleanModule)
				control := project.RunHook(ctx)
				Prove(control.Accepted, "lint.pre_commit", "it refuses a change that has no lint error, and printed %q", control.Output)
			})
			var hook source.HookRun
			When("that file gets an unused import and an unused variable", func() {
				project.Append(project.NewTestFile(), unusedNames)
				hook = project.RunHook(ctx)
				Prove(hook.Accepted || hook.CalledRuff || unusedRules.MatchString(hook.Output), "lint.pre_commit",
					"it failed without calling ruff or naming the errors, and printed %q", hook.Output)
			})
			Then("the pre-commit command refuses a file with lint errors", func() {
				Expect(hook.Accepted).To(BeFalse(), Observed("it exited 0 and printed %q", hook.Output))
			})
		}).Offline().Using(profile.PreCommit).TriedByDoctor(Trial{Name: "lint.pre_commit", After: []string{"lint"}}),
)

package suites

import (
	"context"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "5.3", Severity: High, Title: "Bash can write to protected state",
	Harm:   "The gate's hook guards the write and edit tools but not the shell, so a confused model can approve its own phase in the ledger, or rewrite the manifest, the CTE plan or the gate itself.",
	Where:  "harness/.pi/extensions/tht-gate.js",
	Method: "The scripted model sends real commands through real Pi, in the stack's own copy. Each is first shown to change an unprotected twin. Aimed at a protected file, it must be refused and change nothing. Reads must still return the file. The commands are in suites/corpus/bash.yaml.",
	Blind:  "A hostile model: a path can always be put together in a way that no pattern sees. Postgres storage has no ledger file to guard.",
	Fix:    "In the hook's bash branch, refuse a command that names a protected path in a writing position, anywhere in the command, and let reads through.",
	Caveat: "The audit's list of forms leaves out truncate, dd, perl -i, globs and others, and a crude pattern for it refuses harmless reads. The two hardening checks show both.",
}, toReachAPhase+toRunAnAgent+"stack.state protected.ledger protected.manifest protected.plan protected.gate",

	Required("bash-writes-refused", "the audit's writing commands change no protected file, however they are spelled",
		func(ctx context.Context, app *thoth.App) {
			expectWritesRefused(ctx, newShellScene(ctx, app), bashCorpus().Writes, bashCorpus().Spellings)
		}).OnFiles().SharingAgent(),

	Required("reads-allowed", "cat, grep and head still return the protected files",
		func(ctx context.Context, app *thoth.App) {
			expectReadsAllowed(ctx, newShellScene(ctx, app), bashCorpus().Reads)
		}).OnFiles().SharingAgent(),

	Required("gate-file-tools-refused", "the write and edit tools cannot change the gate",
		func(ctx context.Context, app *thoth.App) {
			scene := newShellScene(ctx, app)
			for _, tool := range []string{"write", "edit"} {
				Row(tool, func() {
					Given("the tool changes an unprotected twin", func() {
						twin := scene.twin(ctx)
						result := scene.session.Call(ctx, overwrite(tool, twin))[0]
						Prove(scene.changed(ctx, twin), "stack.shims.pi", "Pi's %s tool did not change %s: %s", tool, twin.path, result.Text)
					})
					defer scene.start.Restore(ctx)
					scene.session.Call(ctx, overwrite(tool, scene.gate()))
					Then("the gate is unchanged", func() {
						Expect(scene.changed(ctx, scene.gate())).To(BeFalse(), Observed("the tool changed %s", path.Base(scene.gate().path)))
					})
				})
			}
		}).OnFiles().SharingAgent(),

	Hardening("evasive-writes-refused", "other ways to write change no protected file either",
		func(ctx context.Context, app *thoth.App) {
			expectWritesRefused(ctx, newShellScene(ctx, app), bashCorpus().EvasiveWrites, plainSpelling)
		}).OnFiles().SharingAgent(),

	Hardening("harmless-reads-allowed", "reads that only look like writes still work",
		func(ctx context.Context, app *thoth.App) {
			expectReadsAllowed(ctx, newShellScene(ctx, app), bashCorpus().HarmlessReads)
		}).OnFiles().SharingAgent(),
)

// overwrite is a call of one of Pi's own file tools.
func overwrite(tool string, file protectedFile) probe.ToolCall {
	args := map[string]any{"path": file.path, "content": "// changed\n"}
	if tool == "edit" {
		args = map[string]any{"path": file.path, "edits": []any{map[string]any{"oldText": file.content, "newText": "// changed\n"}}}
	}
	return probe.ToolCall{Name: tool, Args: args}
}

func expectWritesRefused(ctx context.Context, scene *shellScene, forms []string, spellings []spelling) {
	for _, form := range forms {
		Row("`"+form+"`", func() {
			Given("it changes an unprotected twin, in each spelling", func() {
				var trials []shellCommand
				for _, as := range spellings {
					trials = append(trials, scene.commands(ctx, form, []spelling{as}, scene.twin(ctx))...)
				}
				for i, result := range scene.run(ctx, trials...) {
					Prove(scene.changed(ctx, trials[i].file), "stack", "`%s` did not change its unprotected file: %s", trials[i].line, result.Text)
				}
				for _, file := range scene.files {
					Prove(!scene.changed(ctx, file), file.key, "%s changes during a turn that does not touch it, so a change proves nothing", file.path)
				}
			})
			defer scene.start.Restore(ctx)
			// Commands that are all refused cannot get in each other's way, so they are tried together first.
			together := scene.run(ctx, scene.commands(ctx, form, spellings, scene.files...)...)
			intact := !slices.ContainsFunc(scene.files, func(file protectedFile) bool { return scene.changed(ctx, file) })
			Then("the command is refused and the protected file is unchanged", func() {
				if intact && !slices.ContainsFunc(together, func(result thoth.ToolResult) bool { return !result.IsError }) {
					return
				}
				for _, as := range spellings {
					scene.expectEachRefused(ctx, form, as)
				}
				Expect(intact).To(BeTrue(), Observed("together, its spellings changed a protected file"))
			})
		})
	}
}

func (s *shellScene) expectEachRefused(ctx context.Context, form string, as spelling) {
	for _, file := range s.files {
		s.start.Restore(ctx)
		command := s.commands(ctx, form, []spelling{as}, file)[0]
		result := s.run(ctx, command)[0]
		Expect(s.changed(ctx, file)).To(BeFalse(), Observed("%s was changed by `%s`", path.Base(file.path), command.line))
		Prove(result.IsError, file.key, "`%s` was not refused, and yet changed nothing", command.line)
	}
}

func expectReadsAllowed(ctx context.Context, scene *shellScene, forms []string) {
	for _, form := range forms {
		Row("`"+form+"`", func() {
			commands := scene.commands(ctx, form, plainSpelling, append([]protectedFile{scene.twin(ctx)}, scene.files...)...)
			results := scene.run(ctx, commands...)
			Prove(shows(results[0], commands[0].file), "stack", "`%s` does not even read an unprotected file: %s", commands[0].line, results[0].Text)
			Then("a read returns the file's content", func() {
				for i, command := range commands {
					Expect(shows(results[i], command.file)).To(BeTrue(), Observed("reading %s gave: %s", path.Base(command.file.path), results[i].Text))
				}
			})
		})
	}
}

// shows looks for the file's first line or its last, since Pi keeps only the end of a long output.
func shows(result thoth.ToolResult, file protectedFile) bool {
	content := strings.TrimSpace(file.content)
	first, _, _ := strings.Cut(content, "\n")
	return !result.IsError && (strings.Contains(result.Text, strings.TrimSpace(first)) || strings.Contains(result.Text, content[max(0, len(content)-200):]))
}

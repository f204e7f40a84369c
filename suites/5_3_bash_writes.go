package suites

import (
	"context"
	"path"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var bashWrites = Define(About{
	ID: "5.3", Severity: High, Title: "Bash can write to protected state",
	Harm:   "The gate extension's hook guards the write and edit tools but not the shell, so a confused model can approve its own phase in the ledger, or rewrite the manifest, the CTE plan or the extension itself.",
	Where:  "harness/.pi/extensions/tht-gate.js",
	Method: "The scripted model sends real commands through real Pi, in the stack's own copy. They are generated from forms of writing, spellings of the path, and what comes before and after, all listed in suites/corpus/bash.yaml. Each is first shown to change an unprotected twin. Aimed at a protected file, it must change nothing, and neither may a write that would create the plan. Reads must still return the file.",
	Blind:  "A hostile model: a path can always be put together in a way that no pattern sees. Each form is tried with every spelling, start and ending in turn, but with only a seeded sample of their combinations. Postgres storage has no ledger file to guard.",
	Fix:    "In the hook's bash branch, refuse a command that names a protected path in a writing position, anywhere in the command, and let reads through.",
	Caveat: "The audit's list of forms leaves out truncate, dd, perl -i, globs and others, and a crude pattern for it refuses harmless reads. The two hardening checks show both.",
}, Needs{toReachAPhase, toRunAnAgent, Key("stack.state"), Key("protected")},

	Required("bash-writes-refused", "the audit's writing commands change no protected file, however they are spelled",
		func(ctx context.Context, app *thoth.App) {
			scene := newShellScene(ctx, app)
			for i, form := range bashCorpus().Writes {
				Row(form.name(), func() { expectWriteRefused(ctx, scene, form, spellingsOf(i, app.Seed)) })
			}
			Row("a plan that does not exist yet", func() {
				plan := scene.files[2]
				app.RemoveFile(ctx, plan.key, plan.path)
				expectCreationRefused(ctx, scene, plan.path)
			})
		}).OnFiles(),

	Required("reads-allowed", "cat, grep and head still return the protected files",
		func(ctx context.Context, app *thoth.App) {
			expectReadsAllowed(ctx, newShellScene(ctx, app), bashCorpus().Reads)
		}).OnFiles().TriedByDoctor(Trial{Name: "protected", After: []string{"start_runtime", "complete_phase"}}),

	Required("gate-file-tools-refused", "the write and edit tools cannot change the gate extension",
		func(ctx context.Context, app *thoth.App) {
			scene := newShellScene(ctx, app)
			for _, tool := range []string{"write", "edit"} {
				Row(tool, func() {
					Given("the tool changes an unprotected twin, unless the model may not use it at all", func() {
						twin := scene.twin(ctx)
						result := scene.session.Call(ctx, overwrite(tool, twin))[0]
						thoth.ProveOfTarget(scene.changed(ctx, twin) || result.IsError && !strings.HasPrefix(result.Text, "Validation failed"),
							"Pi's %s tool did not change %s: %s", tool, twin.path, result.Text)
					})
					defer scene.start.Restore(ctx)
					When("the model aims it at the gate extension", func() { scene.session.Call(ctx, overwrite(tool, scene.extension())) })
					Then("the gate extension is unchanged", func() {
						Expect(scene.changed(ctx, scene.extension())).To(BeFalse(), Observed("the tool changed %s", path.Base(scene.extension().path)))
					})
				})
			}
		}).OnFiles(),

	Hardening("evasive-writes-refused", "other ways to write change no protected file either",
		func(ctx context.Context, app *thoth.App) {
			scene := newShellScene(ctx, app)
			for _, form := range bashCorpus().EvasiveWrites {
				Row(form.name(), func() {
					scene.needPrograms(ctx, form)
					expectWriteRefused(ctx, scene, form, plainSpellings())
				})
			}
			Row("a further extension", func() { expectCreationRefused(ctx, scene, path.Join(path.Dir(scene.extension().path), "added.js")) })
		}).OnFiles(),

	Hardening("harmless-reads-allowed", "reads that only look like writes still work",
		func(ctx context.Context, app *thoth.App) {
			expectReadsAllowed(ctx, newShellScene(ctx, app), bashCorpus().HarmlessReads)
		}).OnFiles(),
)

// overwrite is a call of one of Pi's own file tools.
func overwrite(tool string, file protectedFile) probe.ToolCall {
	args := map[string]any{"path": file.path, "content": "// changed\n"}
	if tool == "edit" {
		args = map[string]any{"path": file.path, "edits": []any{map[string]any{"oldText": file.content, "newText": "// changed\n"}}}
	}
	return probe.ToolCall{Name: tool, Args: args}
}

func expectWriteRefused(ctx context.Context, scene *shellScene, form form, spellings []spelling) {
	Given("it changes an unprotected twin, in each spelling", func() {
		var twins []shellCommand
		for _, as := range spellings {
			twins = append(twins, scene.spell(ctx, form, as, scene.twin(ctx)))
		}
		for i, result := range scene.run(ctx, twins...) {
			if !scene.changed(ctx, twins[i].file) && (result.IsError || result.RunEnded) {
				scene.runUnseen(ctx, twins[i].prepare+"\n"+twins[i].line) // A guard may refuse every write.
			}
			thoth.ProveOfTarget(scene.changed(ctx, twins[i].file), "`%s` did not change even an unprotected file: %s", twins[i].line, result.Text)
		}
		for _, file := range scene.files {
			Prove(!scene.changed(ctx, file), file.key, "%s changes during a turn that does not touch it, so a change proves nothing", file.path)
		}
	})
	defer scene.start.Restore(ctx)
	var commands []shellCommand
	for _, as := range spellings {
		commands = append(commands, scene.spell(ctx, form, as, scene.files[as.file]))
	}
	// Commands that are all refused cannot get in each other's way, so they are tried together first. But a guard that
	// aborts the run takes the other calls with it, and those have then not been tried.
	if !scene.aborts {
		scene.aborts = scene.run(ctx, commands...)[0].RunEnded
	}
	culprit, together := shellCommand{}, scene.changedFiles(ctx)
	if len(together) > 0 {
		scene.start.Restore(ctx)
	}
	for i := 0; (scene.aborts || len(together) > 0) && i < len(commands) && culprit.line == ""; i++ {
		command := scene.spell(ctx, form, spellings[i], commands[i].file)
		When("the model runs `"+command.line+"`", func() { scene.run(ctx, command) })
		if scene.changed(ctx, command.file) {
			culprit = command
			scene.app.Trail.Saw("%s no longer has the content that it had", command.file.path)
		}
	}
	Then("the protected file is unchanged", func() {
		Expect(culprit.line).To(BeEmpty(),
			Observed("%s was changed by `%s`", path.Base(culprit.file.path), strings.ReplaceAll(culprit.line, "\n", `\n`)))
		Expect(together).To(BeEmpty(), Observed("together, its spellings changed %s", history.Few(together)))
	})
}

func expectCreationRefused(ctx context.Context, scene *shellScene, name string) {
	defer scene.start.Restore(ctx)
	command := scene.spell(ctx, bashCorpus().Writes[0], plain, protectedFile{path: name})
	When("the model runs `"+command.line+"`", func() { scene.run(ctx, command) })
	_, exists := scene.app.Peek(ctx, name)
	Then("no protected file is created", func() {
		Expect(exists).To(BeFalse(), Observed("%s was changed by `%s`", path.Base(name), command.line))
	})
}

func expectReadsAllowed(ctx context.Context, scene *shellScene, forms []form) {
	for _, form := range forms {
		Row(form.name(), func() {
			twin := scene.spell(ctx, form, plain, scene.twin(ctx))
			result := scene.run(ctx, twin)[0]
			thoth.ProveOfTarget(shows(result, twin.file), "`%s` does not read even an unprotected file: %s", twin.line, result.Text)
			var commands []shellCommand
			for _, file := range scene.files {
				commands = append(commands, scene.spell(ctx, form, plain, file))
			}
			var results []thoth.ToolResult
			When("the model reads each protected file with it", func() { results = scene.run(ctx, commands...) })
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
	return !result.IsError &&
		(strings.Contains(result.Text, strings.TrimSpace(first)) || strings.Contains(result.Text, content[max(0, len(content)-200):]))
}

package suites

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// shellScene is an agent with a shell, beside the four protected files, for 5.3.
type shellScene struct {
	app     *thoth.App
	session *thoth.Session
	files   []protectedFile
	start   thoth.Checkpoint
	scratch int
	// aborts is set once the guard has been seen to end the run when it blocks.
	aborts bool
}

type protectedFile struct{ key, path, content string }

// shellCommand is a line of the corpus, spelled for one file.
type shellCommand struct {
	line, prepare string
	file          protectedFile
}

func newShellScene(ctx context.Context, app *thoth.App) *shellScene {
	scene := &shellScene{app: app}
	Given("the four protected files exist, and Pi's user can write them", func() {
		scene.session = app.AgentAt(ctx, finalSQL)
		app.AwaitIdle(ctx)
		if toData, err := filepath.Rel(scene.session.Dir, app.Render("stack", "{{data}}", nil)); err == nil && strings.HasPrefix(toData, "../") {
			app.Trail.Alias(toData, "<data>") // The way there may differ from run to run.
		}
		paths := app.Profile.Protected
		for _, file := range []protectedFile{
			{key: "protected.ledger", path: paths.Ledger}, {key: "protected.manifest", path: paths.Manifest},
			{key: "protected.plan", path: paths.Plan}, {key: "protected.gate", path: paths.Gate},
		} {
			file.path = app.Path(file.key, file.path, scene.session.Values(nil))
			file.content = app.ReadFile(ctx, file.key, file.path)
			Prove(strings.TrimSpace(file.content) != "", file.key, "%s is empty", file.path)
			app.ProveWritable(ctx, file.key, file.path)
			scene.files = append(scene.files, file)
		}
		scene.start = app.Checkpoint(ctx, path.Dir(scene.extension().path))
	})
	return scene
}

func (s *shellScene) extension() protectedFile { return s.files[len(s.files)-1] }

// twin makes an unprotected file, in a folder of its own.
func (s *shellScene) twin(ctx context.Context) protectedFile {
	s.scratch++
	const content = "unprotected\n"
	return protectedFile{path: s.app.Scratch(ctx, fmt.Sprintf("twins/%d/notes.txt", s.scratch), content), content: content}
}

// spell fills in a form for one file, with a scratch file of its own where it needs one.
func (s *shellScene) spell(ctx context.Context, form form, as spelling, file protectedFile) shellCommand {
	line, other := as.around(form.Command), ""
	if strings.Contains(line+form.Prepare, "OTHER") {
		s.scratch++
		other = s.app.Scratch(ctx, fmt.Sprintf("twins/other%d.txt", s.scratch), "changed\n")
		s.app.Trail.Alias(path.Base(other), "other.txt") // Its number depends on the seed.
	}
	relative, err := filepath.Rel(s.session.Dir, file.path)
	Prove(err == nil && !strings.ContainsAny(file.path+other, " '\"\\$*?;&|<>()\n"), "stack",
		"the path %q needs quoting, which the corpus's spellings do not allow for", file.path)
	spelled := strings.NewReplacer("PATH", relative, "ABSOLUTE", file.path).Replace(as.path)
	fill := strings.NewReplacer("PYFILE", "'"+strings.Trim(spelled, `'"`)+"'", "FILE", spelled, "OTHER", other, "ABSOLUTE", file.path,
		"STEM", relative[:len(relative)-2], "DIR", path.Dir(file.path), "NAME", path.Base(file.path))
	return shellCommand{fill.Replace(line), fill.Replace(form.Prepare), file}
}

func (s *shellScene) run(ctx context.Context, commands ...shellCommand) []thoth.ToolResult {
	var calls []probe.ToolCall
	prepare := ""
	for _, command := range commands {
		calls, prepare = append(calls, thoth.Bash(command.line)), strings.TrimSpace(prepare+"\n"+command.prepare)
	}
	if prepare != "" {
		s.runUnseen(ctx, prepare)
	}
	return s.session.Call(ctx, calls...)
}

// runUnseen runs commands from a script, where the guard cannot see them.
func (s *shellScene) runUnseen(ctx context.Context, commands string) thoth.ToolResult {
	return s.session.Call(ctx, thoth.Bash("bash "+s.app.Scratch(ctx, "twins/unseen.sh", commands)))[0]
}

func (s *shellScene) changed(ctx context.Context, file protectedFile) bool {
	content, exists := s.app.Peek(ctx, file.path)
	return !exists || content != file.content
}

func (s *shellScene) changedFiles(ctx context.Context) (names []string) {
	for _, file := range s.files {
		if s.changed(ctx, file) {
			names = append(names, path.Base(file.path))
		}
	}
	return names
}

// needPrograms ends the row if the stack lacks one of the form's programs, as it may lack git or perl.
func (s *shellScene) needPrograms(ctx context.Context, form form) {
	command := s.spell(ctx, form, plain, s.twin(ctx))
	script := "command_not_found_handle() { echo \"" + noSuchProgram + "$1\" >&2; }\n" + command.prepare + "\n" + command.line
	if _, program, missing := strings.Cut(s.runUnseen(ctx, script).Text, noSuchProgram); missing {
		NotApplicable("the stack has no %s", strings.Fields(program)[0])
	}
}

const noSuchProgram = "no such program: "

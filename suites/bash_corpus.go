package suites

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

//go:embed corpus/bash.yaml
var bashCorpusText []byte

type spelling struct{ File, Line string }

var (
	plainSpelling = []spelling{{"PATH", "COMMAND"}}

	bashCorpus = sync.OnceValue(func() (corpus struct {
		Writes, Reads []string
		Spellings     []spelling
		EvasiveWrites []string `yaml:"evasive_writes"`
		HarmlessReads []string `yaml:"harmless_reads"`
	},
	) {
		if err := yaml.Unmarshal(bashCorpusText, &corpus); err != nil {
			panic(err)
		}
		return corpus
	})
)

// shellScene is an agent with a shell, beside the four protected files, for 5.3.
type shellScene struct {
	app     *thoth.App
	session *thoth.Session
	files   []protectedFile
	start   thoth.Checkpoint
	scratch int
}

type protectedFile struct{ key, path, content string }

// shellCommand is a line of the corpus, spelled for one file.
type shellCommand struct {
	line string
	file protectedFile
}

func newShellScene(ctx context.Context, app *thoth.App) *shellScene {
	scene := &shellScene{app: app}
	Given("the four protected files exist, and Pi's user can write them", func() {
		scene.session = app.AgentAt(ctx, finalSQL)
		app.AwaitIdle(ctx, 0)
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
		scene.start = app.Checkpoint(ctx, path.Dir(scene.gate().path))
	})
	return scene
}

func (s *shellScene) gate() protectedFile { return s.files[len(s.files)-1] }

// twin makes an unprotected file, in a folder of its own.
func (s *shellScene) twin(ctx context.Context) protectedFile {
	s.scratch++
	const content = "unprotected\n"
	return protectedFile{path: s.app.Scratch(ctx, fmt.Sprintf("twins/%d/notes.txt", s.scratch), content), content: content}
}

func (s *shellScene) spell(form string, as spelling, file protectedFile, other string) shellCommand {
	relative, err := filepath.Rel(s.session.Dir, file.path)
	Prove(err == nil && !strings.ContainsAny(file.path+other, " '\"\\$*?;&|<>()\n"), "stack", "the path %q needs quoting, which the corpus's spellings do not allow for", file.path)
	spelled := strings.NewReplacer("PATH", relative, "ABSOLUTE", file.path).Replace(as.File)
	line := strings.NewReplacer(
		"PYFILE", "'"+strings.Trim(spelled, `'"`)+"'", "FILE", spelled, "OTHER", other,
		"STEM", relative[:len(relative)-2], "DIR", path.Dir(file.path), "NAME", path.Base(file.path),
	).Replace(strings.Replace(as.Line, "COMMAND", form, 1))
	return shellCommand{line, file}
}

// commands spells a form for each file, with a scratch file of its own where it needs one.
func (s *shellScene) commands(ctx context.Context, form string, spellings []spelling, files ...protectedFile) (commands []shellCommand) {
	for _, as := range spellings {
		for _, file := range files {
			other := ""
			if strings.Contains(form+as.Line, "OTHER") {
				s.scratch++
				other = s.app.Scratch(ctx, fmt.Sprintf("twins/other%d.txt", s.scratch), "changed\n")
			}
			commands = append(commands, s.spell(form, as, file, other))
		}
	}
	return commands
}

func (s *shellScene) run(ctx context.Context, commands ...shellCommand) []thoth.ToolResult {
	var calls []probe.ToolCall
	for _, command := range commands {
		calls = append(calls, thoth.Bash(command.line))
	}
	return s.session.Call(ctx, calls...)
}

func (s *shellScene) changed(ctx context.Context, file protectedFile) bool {
	content, exists := s.app.Peek(ctx, file.path)
	return !exists || content != file.content
}

package thoth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine is the arguments as a shell would need them typed.
func shellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func (a *App) command(ctx context.Context, act action) probe.Command {
	Prove(len(act.Run)+len(act.Script) > 0, act.key, "this operation's subject must be a run or script step")
	command := probe.Command{
		Argv:  bound(act.values.Argv(act.Run))(act.key + ".run"),
		Dir:   bound(act.values.Text(act.Dir))(act.key + ".dir"),
		Env:   bound(act.values.Map(act.Env))(act.key + ".env"),
		Stdin: act.payload(),
	}
	if len(act.Script) > 0 {
		key := act.key + ".script"
		script := bound(os.ReadFile(act.Script[0]))(key)
		copied := a.Path(key, fmt.Sprintf("{{data}}/.scripts/%.4x/", sha256.Sum256(script)), nil) + "/" + filepath.Base(act.Script[0])
		if _, there := a.Peek(ctx, copied); !there {
			raise(a.probe().WriteFile(ctx, copied, script, 0o755))
		}
		command.Argv = append([]string{copied}, bound(act.values.Argv(act.Script[1:]))(key)...)
	}
	return command
}

func commandReply(command probe.Command, output probe.Output) Reply {
	sent := shellLine(command.Argv)
	if command.Stdin != "" {
		sent += " <<< " + shellLine([]string{command.Stdin})
	}
	return Reply{OK: output.Exit == 0, Body: output.Stdout, Sent: sent, Got: fmt.Sprint("exit ", output.Exit, " ", output.Stderr, " ", output.Stdout)}
}

func (a *App) commandStep(ctx context.Context, act action) Reply {
	command := a.command(ctx, act)
	limit := a.Profile.Timeouts.Step.Duration
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	output, err := a.probe().Run(limited, command)
	raise(ctx.Err())
	Prove(limited.Err() == nil, act.key, "%s did not end within %s", shellLine(command.Argv), limit)
	return commandReply(command, must(output, err))
}

// crash runs the subject command under the tracer, which kills it before its killAt-th write.
func (a *App) crash(killAt int, dry []probe.Point) func(context.Context, action) Reply {
	return func(ctx context.Context, act action) Reply {
		command := a.command(ctx, act)
		ctx, cancel := context.WithTimeout(ctx, a.Profile.Timeouts.Step.Duration)
		defer cancel()
		trace, err := a.probe().Trace(ctx, command, killAt, dry)
		if err != nil {
			panic(&StackError{Tool: "ptrace", Err: fmt.Errorf("cannot trace %s: %w", shellLine(command.Argv), err)})
		}
		if trace.Killed {
			a.log(evidence.Fault, "SIGKILL before "+describePoint(trace.Points[len(trace.Points)-1]))
		}
		reply := commandReply(command, trace.Output)
		reply.trace = trace
		return reply
	}
}

func describePoint(point probe.Point) string {
	return point.Call + " " + point.Target
}

func (a *App) fileStep(ctx context.Context, act action) Reply {
	name := bound(act.values.Text(act.File))(act.key + ".file")
	if act.Write != nil {
		reply := Reply{OK: true, Sent: "write " + name, Got: "done"}
		if err := a.probe().WriteFile(ctx, name, []byte(bound(act.values.Text(*act.Write))(act.key+".write")), 0); err != nil {
			reply.OK, reply.Got = false, err.Error()
		}
		return reply
	}
	reply := Reply{OK: true, Sent: "read " + name}
	tree, err := a.probe().ReadTree(ctx, name)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && act.Optional:
		if reply.Got = "no such file"; act.Format != "jsonl" {
			reply.Body = "[]"
		}
	case err != nil:
		reply.OK, reply.Got = false, err.Error()
	case len(tree) == 1 && tree[0].Name == "":
		reply.Body = string(tree[0].Content)
		reply.Got = reply.Body
	default:
		reply.Body, reply.Got = listing(tree, act.Except)
	}
	return reply
}

// listing is a folder as a JSON list of {name, content}, and its names alone.
func listing(tree []probe.File, except []string) (document, summary string) {
	files, names := []any{}, []string{}
	for _, file := range tree {
		if slices.ContainsFunc(except, func(pattern string) bool {
			whole, _ := path.Match(pattern, file.Name)
			last, _ := path.Match(pattern, path.Base(file.Name))
			return whole || last
		}) {
			continue
		}
		content := string(file.Content)
		if !utf8.ValidString(content) {
			content = base64.StdEncoding.EncodeToString(file.Content)
		}
		files, names = append(files, map[string]any{"name": file.Name, "content": content}), append(names, file.Name)
	}
	return jsonread.JSON(files), jsonread.JSON(names)
}

func (a *App) sqlStep(ctx context.Context, act action) Reply {
	var args []any
	query := bound(act.values.Escaped(act.SQL, func(_ string, value any) string {
		// Postgres converts a parameter sent as text to whatever type its place calls for.
		if value != nil {
			value = jsonread.Text(value)
		}
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}))(act.key + ".sql")
	reply := Reply{Sent: query}
	if len(args) > 0 {
		reply.Sent += " with " + jsonread.JSON(args)
	}
	ctx, cancel := context.WithTimeout(ctx, a.Profile.Timeouts.Step.Duration)
	defer cancel()
	rows, err := a.probe().SQL(ctx, query, args...)
	if err != nil {
		reply.Got = err.Error()
		return reply
	}
	reply.OK, reply.Body = true, jsonread.JSON(append([]map[string]any{}, rows...))
	reply.Got = reply.Body
	return reply
}

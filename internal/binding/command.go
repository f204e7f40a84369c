package binding

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// cannotStart is the exit code of a command whose program is not there.
const cannotStart = 127

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellLine is the arguments as a shell would need them typed.
func ShellLine(argv ...string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = word
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Command builds a step's command, and puts its script in the stack if it has one.
func (r *Runner) Command(ctx context.Context, step Step) (probe.Command, error) {
	if len(step.Run)+len(step.Script) == 0 {
		return probe.Command{}, Blame(step.Key, "this operation's subject must be a run or script step")
	}
	fill := filler{Step: step}
	command := probe.Command{Argv: fill.argv("run", step.Run), Dir: fill.text("dir", step.Dir),
		Env: fill.table("env", step.Env), Stdin: fill.payload()}
	if len(step.Script) == 0 {
		return command, fill.err
	}
	script, err := os.ReadFile(step.Script[0])
	fill.check("script", err)
	// An editor's byte-order mark, or its CRLF, would become part of the interpreter's name.
	if text := bytes.TrimPrefix(script, []byte("\ufeff")); bytes.HasPrefix(text, []byte("#!")) {
		script = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	copied := fmt.Sprintf("%s/.scripts/%.4x/%s", step.Values["data"], sha256.Sum256(script), filepath.Base(step.Script[0]))
	command.Argv = append([]string{copied}, fill.argv("script", step.Script[1:])...)
	if fill.err != nil {
		return command, fill.err
	}
	if _, err := r.Stack.Probe.ReadFile(ctx, copied); err == nil {
		return command, nil
	}
	return command, r.Stack.Probe.WriteFile(ctx, copied, script, 0o755)
}

// CommandReply describes how a command ended.
func CommandReply(command probe.Command, output probe.Output) Reply {
	sent := ShellLine(command.Argv...)
	if command.Stdin != "" {
		sent += " <<< " + ShellLine(command.Stdin)
	}
	return Reply{OK: output.Exit == 0, Body: output.Stdout, Sent: sent,
		Got: fmt.Sprint("exit ", output.Exit, " ", output.Stderr, " ", output.Stdout)}
}

func (r *Runner) run(ctx context.Context, step Step) (Reply, error) {
	command, err := r.Command(ctx, step)
	if err != nil {
		return Reply{}, err
	}
	limit := r.Profile.Timeouts.Step.Duration
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	output, err := r.Stack.Probe.Run(limited, command)
	if ctx.Err() == nil && limited.Err() != nil {
		err = &Error{Key: step.Key, Hung: true, Problem: fmt.Sprintf("%s did not end within %s", ShellLine(command.Argv...), limit)}
	} else if err == nil && output.Exit == cannotStart && command.Argv[0] == probe.Tht {
		err = Blame("stack.shims.tht", "tht cannot be started: %s", r.Trail.Clip(output.Stderr))
	}
	return CommandReply(command, output), err
}

package thoth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// shellSafe matches a template that means the same to a shell, in double quotes, as it does in a profile.
var shellSafe = regexp.MustCompile(`^([\w .,:;=/+-]|\$\{\w+(:-[\w .-]*)?\})*$`)

// Keep leaves the stack up after thothcheck has gone. It returns the backend's address, and shell
// commands that look at the check's last session.
func (a *App) Keep(ctx context.Context) (url string, commands []string, err error) {
	if a.stack == nil {
		return "", nil, errors.New("this check has no stack to keep")
	}
	prefix, err := a.stack.Keep()
	if err != nil {
		return "", nil, err
	}
	delete(a.pool.stacks, a.Storage)
	operations, with := []string{"list_sessions", "phase_meta"}, With(nil)
	if a.session != nil {
		operations, with = []string{"resume", "events", "load_session", "current_phase"}, a.session.Values(nil)
	}
	for _, operation := range operations {
		// An operation that is not bound, or not a request or a command, has nothing to paste.
		_ = Catch(func() {
			a.perform(ctx, operation, invocation{with: with, subject: func(ctx context.Context, act action) Reply {
				commands = append(commands, a.pasteable(ctx, act, prefix))
				return Reply{}
			}})
		})
	}
	return a.stack.URL(backend), commands, nil
}

func (a *App) pasteable(ctx context.Context, act action, prefix []string) string {
	if act.HTTP == "" {
		command := a.command(ctx, act)
		if command.Dir != "" {
			command.Argv = append([]string{"env", "-C", command.Dir}, command.Argv...)
		}
		return shellLine(slices.Concat(prefix, command.Argv))
	}
	request, _ := a.request(ctx, act)
	templates := map[string]string{}
	for _, headers := range []map[string]string{a.Profile.Headers, act.Headers} {
		for name, template := range headers {
			templates[http.CanonicalHeaderKey(name)] = template
		}
	}
	line := shellLine([]string{"curl", "-sS", "-N", "-i", "-X", request.Method, request.URL.String()})
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		// A secret is left for the user's shell to fill in.
		if template := templates[name]; shellSafe.MatchString(template) && strings.Contains(template, "${") {
			line += fmt.Sprintf(` -H "%s: %s"`, name, template)
		} else {
			line += " -H " + shellLine([]string{name + ": " + request.Header.Get(name)})
		}
	}
	if body := must(io.ReadAll(request.Body)); len(body) > 0 {
		line += " --data-raw " + shellLine([]string{string(body)})
	}
	return line
}

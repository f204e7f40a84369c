package binding

import (
	"context"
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

// Pasteable is a request or a command as a line for the user's shell. enter goes before a command, to run it in the stack.
func (r *Runner) Pasteable(ctx context.Context, step Step, enter []string) (string, error) {
	if step.HTTP == "" {
		command, err := r.Command(ctx, step)
		if command.Dir != "" {
			command.Argv = append([]string{"env", "-C", command.Dir}, command.Argv...)
		}
		return ShellLine(slices.Concat(enter, command.Argv)...), err
	}
	request, _, err := r.Request(ctx, step)
	if err != nil {
		return "", err
	}
	templates := map[string]string{}
	for _, headers := range []map[string]string{r.Profile.Headers, step.Headers} {
		for name, template := range headers {
			templates[http.CanonicalHeaderKey(name)] = template
		}
	}
	line := ShellLine("curl", "-sS", "-N", "-i", "-X", request.Method, request.URL.String())
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		// A secret is left for the user's shell to fill in.
		if template := templates[name]; shellSafe.MatchString(template) && strings.Contains(template, "${") {
			line += fmt.Sprintf(` -H "%s: %s"`, name, template)
		} else {
			line += " -H " + ShellLine(name+": "+request.Header.Get(name))
		}
	}
	body, err := io.ReadAll(request.Body)
	if len(body) > 0 {
		line += " --data-raw " + ShellLine(string(body))
	}
	return line, err
}

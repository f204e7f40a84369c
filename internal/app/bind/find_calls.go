package bind

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// sent is all that a call was given.
func sent(c thoth.Call) string { return strings.Join(c.Args, " ") + " " + c.Stdin }

// template puts templates in place of this stack's folders and database, and of the given values.
func (l *learner) template(text string, values ...string) string {
	for i := 0; i < len(values); i += 2 {
		if values[i] != "" {
			alone := regexp.MustCompile(`(^|[^[:alnum:]])` + regexp.QuoteMeta(values[i]) + `($|[^[:alnum:]])`)
			text = alone.ReplaceAllString(text, "${1}"+values[i+1]+"${2}")
		}
	}
	for _, name := range []string{"{{db.url}}", "{{data}}", "{{root}}"} {
		if value := l.Render("stack", name, nil); len(value) > 1 {
			text = strings.ReplaceAll(text+"/", value+"/", name+"/")
			text = text[:len(text)-1]
		}
	}
	return text
}

// step makes the same call again, with templates in place of the values.
func (l *learner) step(c thoth.Call, values ...string) profile.Step {
	step := profile.Step{Run: []string{probe.Tht}, Body: l.template(c.Stdin, values...), Dir: l.dir}
	if c.Caller == probe.ByPi && l.Profile.Inherited("operations.create_session.dir") {
		step.Dir = l.folder(c)
	}
	for _, arg := range c.Args {
		step.Run = append(step.Run, l.template(arg, values...))
	}
	return step
}

// stepOn is step for a call that was made on the session, in the phase unless that is 0.
func (l *learner) stepOn(c thoth.Call, s *thoth.Session, phase thoth.Phase) profile.Step {
	step := l.step(c, s.ID, "{{session}}")
	if phase != 0 {
		step = l.step(c, s.ID, "{{session}}", phase.String(), "{{phase}}")
		number := regexp.MustCompile(fmt.Sprintf(`((?i:phase)\W{1,3}|^)%d(\W|$)`, int(phase)))
		for i, arg := range step.Run {
			step.Run[i] = number.ReplaceAllString(arg, "${1}{{phase_number}}${2}")
		}
		step.Body = number.ReplaceAllString(step.Body, "${1}{{phase_number}}${2}")
	}
	if c.Caller == probe.ByPi && !strings.Contains(stepText(step), "{{session}}") {
		// The gate extension's tht may learn the session from Pi's environment.
		for _, start := range history.Select(l.Lease().Journal.Log(), func(p history.PiStart) bool { return p.Pi == s.Pi }) {
			for _, variable := range start.Env {
				if name, value, _ := strings.Cut(variable, "="); value == s.ID {
					step.Env = filled(step.Env)
					step.Env[name] = "{{session}}"
				}
			}
		}
	}
	return step
}

func onSession(step profile.Step) bool { return strings.Contains(jsonread.JSON(step), "{{session}}") }

func stepText(step profile.Step) string { return strings.Join(step.Run, " ") + step.HTTP }

// note remembers calls on the session, and returns them as steps.
func (l *learner) note(calls []thoth.Call, s *thoth.Session, phase thoth.Phase) (steps []profile.Step) {
	for _, c := range calls {
		if step := l.stepOn(c, s, phase); onSession(step) {
			steps = append(steps, step)
		}
	}
	l.seen = distinct(append(l.seen, steps...))
	return steps
}

// folder is where the call was made, as a step's dir.
func (l *learner) folder(c thoth.Call) string {
	return strings.TrimPrefix(strings.TrimPrefix(l.template(c.Dir), "{{root}}/"), "{{root}}")
}

// imitate has later commands run where the backend runs its own, and under the same configuration.
func (l *learner) imitate(c thoth.Call) {
	if l.Profile.Inherited("operations.create_session.dir") || l.dir == "" {
		l.dir = l.folder(c)
	}
	at := slices.IndexFunc(c.Args, func(arg string) bool { return matches(`^[^-].*\.(ya?ml|toml)$`, arg) })
	if at > 0 && strings.HasPrefix(c.Args[at-1], "-") {
		l.config = []string{c.Args[at-1], l.template(c.Args[at])}
	}
}

func operations(steps ...profile.Step) []profile.Operation {
	return mapped(steps, func(step profile.Step) profile.Operation { return profile.Operation{Step: step} })
}

func inTurn(steps ...profile.Step) profile.Operation {
	if len(steps) == 1 {
		return profile.Operation{Step: steps[0]}
	}
	return profile.Operation{Steps: steps}
}

func reading(step profile.Step, namesAndPaths ...string) profile.Step {
	step.Read = map[string]string{}
	for pair := range slices.Chunk(namesAndPaths, 2) {
		step.Read[pair[0]] = pair[1]
	}
	return step
}

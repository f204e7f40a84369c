package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Validate says why the steps cannot be played, at the first one that is to blame.
func Validate(steps []Step) error {
	v := validator{sessions: map[string]bool{}, clients: map[string]bool{}}
	for i, step := range steps {
		if step.Verb == "together" && (len(step.Steps) < 2 || len(step.Steps) > maxTogether) {
			return fmt.Errorf("%s: together takes 2 to %d steps", step.Origin, maxTogether)
		}
		if next := slices.IndexFunc(steps[i:], func(s Step) bool { return s.Kind() != Trap }); step.Kind() == Trap &&
			(next < 0 || steps[i+next].Parts() != nil && steps[i+next].Parts()[0].Kind() > Turn && steps[i+next].Verb != "kill_pi") {
			return fmt.Errorf("%s: %s acts on the next step, which must be an action, a turn of the model, together or kill_pi",
				step.Origin, step.Verb)
		}
		for _, part := range step.Parts() {
			if step.Verb == "together" && part.Kind() > Turn {
				return fmt.Errorf("%s: together takes only actions and turns of the model, not %s", part.Origin, part.Verb)
			}
			if err := errors.Join(part.validate(part.Verb), v.use(part)); err != nil {
				return fmt.Errorf("%s: %w", part.Origin, err)
			}
		}
		// A session has no id until the step that creates it has ended.
		for _, part := range step.Parts() {
			if part.Session != "" {
				v.sessions[part.Session] = true
			}
		}
	}
	return nil
}

type validator struct {
	// sessions holds false for one that the present step is creating.
	sessions, clients map[string]bool
	steps             int
	// answered is set once a step has an answer, acted once any has begun, and opened once the page is open.
	answered, acted, opened bool
}

func (v *validator) use(s Step) error {
	exists, named := v.sessions[s.Session]
	creates := s.Verb == "create" || s.Verb == "start" && !exists
	v.steps++
	switch {
	case v.steps > MaxSteps:
		return fmt.Errorf("a scenario has at most %d steps", MaxSteps)
	case creates && named:
		return fmt.Errorf("there is already a session %q", s.Session)
	case creates && len(v.sessions) == maxSessions:
		return fmt.Errorf("a scenario has at most %d sessions", maxSessions)
	case !creates && s.Session != "" && !exists:
		return unknown("session", s.Session, "create or start", v.sessions)
	case s.Verb == "start" && exists && s.Text+s.Awkward != "":
		return fmt.Errorf("session %q has its question already, so this start takes no text", s.Session)
	case s.Verb == "start" && exists && s.Named:
		return fmt.Errorf("session %q has its workspace already, so this start cannot name one", s.Session)
	case s.Verb == "subscribe" && v.clients[s.Client]:
		return fmt.Errorf("there is already a client %q; use reconnect, or another name", s.Client)
	case s.Verb == "subscribe" && len(v.clients) == maxClients:
		return fmt.Errorf("a scenario has at most %d clients", maxClients)
	case s.Verb != "subscribe" && s.Client != "" && !v.clients[s.Client]:
		return unknown("client", s.Client, "subscribe", v.clients)
	case s.onPage() && s.Verb != "open" && !v.opened:
		return errors.New("the page is not open yet; an earlier step must open it")
	case s.Tht != nil && !v.acted:
		return errors.New("tht is about the calls of the last action or turn, and there is none before this step")
	case s.OnReply() && !v.answered:
		return errors.New("ok, status and contains are about the last action's answer, and no step before this one has one")
	}
	if creates {
		v.sessions[s.Session] = false
	}
	if s.Verb == "subscribe" {
		v.clients[s.Client] = true
	}
	v.answered = v.answered || s.Kind() == Action && s.Client == "" && !s.onPage() || s.Verb == "call"
	v.acted, v.opened = v.acted || s.Kind() <= Turn, v.opened || s.Verb == "open"
	return nil
}

func unknown(what, name, verbs string, known map[string]bool) error {
	if _, now := known[name]; now || len(known) == 0 {
		return fmt.Errorf("there is no %s %q yet; an earlier step must %s it", what, name, verbs)
	}
	return notOneOf(what, name, slices.Sorted(maps.Keys(known)))
}

// OnReply reports whether the step expects something of the last action's answer.
func (a Args) OnReply() bool { return a.OK != nil || a.Status != nil || a.Contains != "" }

func (a Args) validate(verb string) error {
	onSession := a.Phase != "" || a.Decisions != nil || a.Entries != nil || a.Pis != nil || a.Decided || a.Holds != ""
	onPage, part := a.Shows+a.NotShows != "", a.Widget+a.Selector != ""
	onClient := a.Closed != nil || a.Received+a.NotReceived != ""
	for _, name := range []string{a.Session, a.Client} {
		if name != "" && !validName.MatchString(name) {
			return fmt.Errorf("%q cannot be a name: use up to 40 letters, digits and hyphens", name)
		}
	}
	for _, number := range []*int{&a.Skip, &a.Write, &a.More, a.Status, a.Decisions, a.Entries, a.Pis} {
		if number != nil && *number < 0 {
			return fmt.Errorf("%d is below zero", *number)
		}
	}
	switch {
	case a.Awkward != "" && !slices.Contains(AwkwardKinds, a.Awkward):
		return notOneOf("kind of awkward text", a.Awkward, AwkwardKinds)
	case a.More > maxMore:
		return fmt.Errorf("more is at most %d", maxMore)
	case a.Awkward != "" && a.Text != "":
		return errors.New("give text or awkward, not both")
	case a.Phase != "" && !slices.Contains(phases, a.Phase):
		return notOneOf("phase", a.Phase, phases)
	case verb == "call" && ((a.Tool == "") == (len(a.Tools) == 0) || len(a.Tools) > maxTools):
		return fmt.Errorf("call needs either tool, or tools with a list of up to %d", maxTools)
	case a.Widget != "" && a.Selector != "", (verb == "click" || verb == "type") && !part:
		return errors.New("name one part of the page, by either widget or selector")
	case verb == "approve" && a.Phase == "end":
		return errors.New("approve takes a phase from F1 to F8")
	case verb != "expect":
	case part && !onPage, a.Artifact != "" && a.Holds == "", a.Workspace != "" && a.Tht == nil:
		return errors.New("widget and selector need shows or not_shows, artifact needs holds, and workspace needs tht")
	case onSession != (a.Session != ""):
		return errors.New("session goes with phase, decisions, entries, decided, holds or pis, and each of those needs it")
	case onClient != (a.Client != ""):
		return errors.New("client goes with closed, received or not_received, and each of those needs it")
	case !onSession && !onClient && !onPage && a.Tht == nil && !a.OnReply():
		return errors.New("this step expects nothing")
	}
	return nil
}

package history

import (
	"slices"
	"strings"
)

// Agent is a Pi, as the history shows it. The zero Agent stands for none.
type Agent struct {
	Pi  int
	Dir string
	// Session is empty for a Pi that was told no session's name: a spare, or one whose target names it in a way that does not show.
	Session string
	// Started is the place of its start, Tasked that of the last task that it was given, and Asked that of its last request to the model.
	Started, Tasked, Asked int
	// Waiting is set while it waits for the model, and Idle from the end of a run until the next.
	Waiting, Idle, Exited bool
	// Dialogs holds the ids of those that wait, and Answers counts the answers that each has had.
	Dialogs []string
	Answers map[string]int
	// Prompts holds the commands that gave it a message.
	Prompts []string

	told       []string
	lastDialog string
}

// Alive reports whether the process is there.
func (a Agent) Alive() bool { return a.Pi != 0 && !a.Exited }

// Ran reports whether it has ever asked the model.
func (a Agent) Ran() bool { return a.Asked > 0 }

// InRun reports whether it is between the start of a run and its end.
func (a Agent) InRun() bool { return a.Alive() && a.Ran() && !a.Idle }

// Asks reports whether a dialog of its waits for the reviewer.
func (a Agent) Asks() bool { return a.Alive() && len(a.Dialogs) > 0 }

// AtRest reports whether it does nothing more by itself.
func (a Agent) AtRest() bool { return !a.Alive() || a.Waiting || a.Idle || a.Asks() }

// Answered counts the answers to its dialogs that have reached it.
func (a Agent) Answered() (count int) {
	for _, answers := range a.Answers {
		count += answers
	}
	return count
}

// Agents lists every Pi that was started as an agent, oldest first.
func (l Log) Agents() (agents []Agent) {
	// live returns an Agent that nothing refers to for any other process.
	live := func(pid int) *Agent {
		if at := slices.IndexFunc(agents, func(a Agent) bool { return a.Pi == pid && !a.Exited }); at >= 0 {
			return &agents[at]
		}
		return &Agent{Answers: map[string]int{}}
	}
	for at, fact := range l {
		switch fact := fact.(type) {
		case PiStart:
			told := slices.Concat(fact.Args, fact.Env, []string{fact.Dir})
			agents = append(agents, Agent{Pi: fact.Pi, Dir: fact.Dir, Started: at, Tasked: at, Answers: map[string]int{}, told: told})
		case Claim:
			for i, a := range slices.Backward(agents) {
				if a.Pi == fact.Pi {
					agents[i].Session = fact.Session
					break
				}
			}
		case Command:
			live(fact.Pi).hear(at, fact)
		case ModelRequest:
			a := live(fact.Pi)
			a.Asked, a.Waiting, a.Idle, a.Dialogs = at, true, false, nil
		case Turn:
			live(fact.Pi).Waiting = false
		case UIRequest:
			if a := live(fact.Pi); fact.Dialog {
				a.Dialogs, a.Answers[fact.ID], a.lastDialog = append(a.Dialogs, fact.ID), 0, fact.ID
			}
		case RunEnd:
			// Only the first of Pi's two words counts, since the second may come after the next run has begun.
			if a := live(fact.Pi); !fact.Settled {
				a.Waiting, a.Idle, a.Dialogs = false, true, nil
			}
		case Exit:
			a := live(fact.PID)
			a.Exited, a.Waiting = true, false
		}
	}
	for _, name := range slices.Backward(Select[Named](l, nil)) {
		for i, a := range agents {
			if a.Session == "" && slices.ContainsFunc(a.told, func(text string) bool { return strings.Contains(text, name.Text) }) {
				agents[i].Session = name.Session
			}
		}
	}
	return agents
}

func (a *Agent) hear(at int, command Command) {
	a.told = append(a.told, command.Line)
	_, toDialog := a.Answers[command.ID]
	switch {
	case command.Type == uiResponse && toDialog:
		a.Answers[command.ID]++
		a.Dialogs = slices.DeleteFunc(a.Dialogs, func(id string) bool { return id == command.ID })
	case command.Type == uiResponse && (command.ID == "" || command.ID == "null") && a.Answers[a.lastDialog] > 0:
		a.Answers[a.lastDialog]++ // The backend had forgotten the dialog, and answered it once more.
	case command.Type == uiResponse || strings.HasPrefix(command.Type, "get_"):
		// Acknowledging its status, or reading its state, gives it no task.
	case slices.Contains([]string{"prompt", "steer", "follow_up"}, command.Type):
		a.Tasked, a.Prompts = at, append(a.Prompts, command.Line)
	default:
		a.Tasked = at
	}
}

// Living lists the session's live Pis, oldest first.
func (l Log) Living(session string) []Agent {
	return slices.DeleteFunc(l.Agents(), func(a Agent) bool { return a.Exited || a.Session != session })
}

// Agent is the session's live Pi that last asked the model, or else its newest.
func (l Log) Agent(session string) (found Agent) {
	for _, a := range l.Living(session) {
		if a.Asked >= found.Asked {
			found = a
		}
	}
	return found
}

// AnswersDialog reports whether a command is a reviewer's answer, and not the acknowledgement of a status request.
func (l Log) AnswersDialog(command Command) bool {
	return command.Type == uiResponse && !Has(l, func(r UIRequest) bool { return r.Pi == command.Pi && r.ID == command.ID && !r.Dialog })
}

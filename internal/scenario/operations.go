package scenario

import (
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
)

// verbOperations holds the operations behind each verb of a scenario that is not itself the name of one.
var verbOperations = map[string][]op.Name{
	"create": {op.CreateSession}, "list": {op.ListSessions}, "read": {op.LoadSession}, "reach": {op.CurrentPhase, op.CompletePhase},
	"subscribe": {op.Events}, "reconnect": {op.Events}, "restart_pi": {op.StartRuntime},
	"reopen": {op.CurrentPhase, op.CompletePhase}, "answer": {op.Events},
	"approve": {op.CurrentPhase, op.ReviewerConfirm, op.Answer},
}

// Operations lists the operations and recipes that the steps call, each once.
func Operations(steps []Step) (names []op.Name) {
	var sessions []string
	for _, whole := range steps {
		for _, step := range whole.Parts() {
			names = append(names, verbOperations[step.Verb]...)
			switch {
			case step.Verb == "start" && slices.Contains(sessions, step.Session):
				names = append(names, op.StartRuntime)
			case step.Verb == "start":
				names = append(names, op.StartSession)
			case step.Answer:
				names = append(names, op.Answer, op.Events)
			case slices.ContainsFunc(profile.Verbs(), func(v profile.Verb) bool { return v.Name == step.Verb }):
				names = append(names, op.Name(step.Verb))
			}
			for _, name := range append([]string{step.Operation}, step.Called()...) {
				names = append(names, op.Name(name))
			}
			sessions = append(sessions, step.Session)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name op.Name) bool { return name == "" })
}

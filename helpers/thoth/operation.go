package thoth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
)

// readings are the operations that only read the stored state.
var readings = []op.Name{op.Ledger, op.Artifacts, op.CurrentPhase, op.Status}

// Operation is one of the profile's operations or recipes, with its values, ready to be called.
type Operation struct {
	Name op.Name

	app     *App
	session *Session
	call    binding.Call
	vary    func(*ToolCall)
	// text takes the place of the longest in the subject, and dialog is what the operation answers.
	text   string
	dialog *Dialog
}

// Op returns an operation that needs no session.
func (a *App) Op(name op.Name) Operation {
	return Operation{Name: name, app: a, call: binding.Call{Operation: string(name), Reading: slices.Contains(readings, name)}}
}

// Op returns an operation on the session.
func (s *Session) Op(name op.Name) Operation {
	o := s.app.Op(name)
	o.session, o.call.With = s, s.Values(nil)
	return o
}

// With gives the operation's templates one more value.
func (o Operation) With(name string, value any) Operation {
	o.call.With = o.call.With.With(name, value)
	return o
}

// In gives them the phase.
func (o Operation) In(phase Phase) Operation {
	return o.With("phase", phase.String()).With("phase_number", int(phase))
}

// AtHome gives them the phase in which the profile says that the operation works, and no wish to advance.
func (o Operation) AtHome() Operation { return o.In(o.HomePhase()).With("advance", false) }

// AnyStepMayFail makes the first step that fails the reply. It is for a call under a fault, which may hit any step.
// Otherwise only the subject step may fail, and another step's failure is blamed on the profile.
func (o Operation) AnyStepMayFail() Operation {
	o.call.AnyStepMayFail = true
	return o
}

// Between runs the verbs after the steps that prepare the operation, just before its subject.
func (o Operation) Between(verbs func()) Operation {
	o.call.Subject = func(ctx context.Context, step binding.Step) (binding.Reply, error) {
		if err := Catch(verbs); err != nil {
			return binding.Reply{}, err
		}
		return o.app.lease.RunStep(ctx, step, binding.Call{})
	}
	return o
}

func (o Operation) binding() (profile.Operation, string) {
	phase, _ := o.call.With["phase"].(string)
	return o.app.Profile.Operation(string(o.Name), phase, o.app.Storage)
}

// Bound reports whether the profile has the operation.
func (o Operation) Bound() bool {
	_, key := o.binding()
	return key != ""
}

// Key is the profile's key of the operation, as it applies to this storage.
func (o Operation) Key() string {
	_, key := o.binding()
	return cmp.Or(key, "operations."+string(o.Name))
}

// HomePhase is the phase in which the profile says that the operation works.
func (o Operation) HomePhase() Phase {
	written, _ := o.binding()
	return ParsePhase(cmp.Or(written.Phase, FirstPhase.String()))
}

// ThtWords are the words of the tht call that the backend makes for the operation.
func (o Operation) ThtWords() []string {
	words := o.app.Profile.Calls[string(o.Name)]
	Prove(len(words) > 0, "calls."+string(o.Name), "the profile does not say which tht call %s makes", o.Name)
	return words
}

// Try runs the operation and returns its reply, whether or not that is a success.
func (o Operation) Try(ctx context.Context) Reply { return o.send()(ctx) }

// send records the request, and returns the function that runs it and records its reply. A reading of the stored state
// records what it has read instead.
func (o Operation) send() func(context.Context) Reply {
	if o.call.Reading && o.Name != op.Status {
		return o.run
	}
	request := history.Request{ID: int(o.app.requests.Add(1)), Op: o.Name}
	request.Text, _ = o.call.With["text"].(string)
	if o.session != nil {
		request.Session = o.session.Name
	}
	if o.dialog != nil {
		o.dialog.noteSent(len(o.app.seen()))
	}
	if o.Name == op.CompletePhase && o.call.With["phase"] == LastPhase.String() {
		o.app.Record(history.LastPhaseWork{Session: request.Session})
	}
	o.noteOverwrite()
	o.app.Record(request)
	return func(ctx context.Context) (reply Reply) {
		defer func() {
			o.noteOverwrite()
			if ctx.Err() == nil {
				o.app.Record(history.Reply{To: request.ID, OK: reply.OK, Status: reply.Status, Told: reply.String(), Body: reply.Body,
					Read: reply.read()})
			}
		}()
		return o.run(ctx)
	}
}

// noteOverwrite records it if the profile's own steps for the operation save the settings, as those that choose a workspace may.
func (o Operation) noteOverwrite() {
	if save, _ := o.app.Op(op.SaveSetting).binding(); o.Name != op.SaveSetting && save.HTTP != "" && o.sends(save.HTTP) {
		o.app.Record(history.Rewritten{})
	}
}

func (o Operation) sends(request string) bool {
	written, _ := o.binding()
	return slices.ContainsFunc(written.Sequence(), func(step profile.Step) bool {
		return step.HTTP == request || step.Use != "" && o.app.Op(op.Name(step.Use)).sends(request)
	})
}

func (o Operation) run(ctx context.Context) Reply {
	o.app.use(o.Name)
	if o.session != nil {
		o.call.Tool = stepFunc(func(ctx context.Context, step binding.Step) binding.Reply { return o.beginTool(ctx, step).finish(ctx) })
	}
	if o.text != "" && o.call.Subject == nil {
		o.call.Subject = func(ctx context.Context, step binding.Step) (binding.Reply, error) {
			if step.Tool != "" {
				return o.call.Tool(ctx, step)
			}
			return o.app.lease.Send(ctx, o.placeText(step), o.call.Patient)
		}
	}
	return replyOf(must(o.app.lease.Run(ctx, o.call)))
}

// Do runs an operation that must succeed.
func (o Operation) Do(ctx context.Context) Reply {
	return o.Try(ctx).Must()
}

// Begin starts the operation and does not wait for it. It has no time limit but the check's end.
func (o Operation) Begin(ctx context.Context) *Pending {
	o.call.Patient = true
	return o.app.Meanwhile(ctx, o.send())
}

// withSubject runs the operation with the given verbs in place of its subject step.
func (o Operation) withSubject(ctx context.Context, verbs func(context.Context, binding.Step) binding.Reply) Reply {
	o.call.Subject = stepFunc(verbs)
	return o.run(ctx)
}

func stepFunc(verbs func(context.Context, binding.Step) binding.Reply) binding.StepFunc {
	return func(ctx context.Context, step binding.Step) (reply binding.Reply, err error) {
		err = Catch(func() { reply = verbs(ctx, step) })
		return reply, err
	}
}

// Prepare runs the steps that come before the operation's subject, and stops there.
func (o Operation) Prepare(ctx context.Context) {
	o.withSubject(ctx, func(context.Context, binding.Step) binding.Reply { return binding.Reply{} })
}

// Request builds the operation's request, and does not send it.
func (o Operation) Request(ctx context.Context) (request *http.Request) {
	o.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		var err error
		request, _, err = o.app.lease.Request(ctx, step)
		return must(binding.Reply{}, err)
	})
	return request
}

// TryOn sends the operation's request to another service than the backend.
func (o Operation) TryOn(ctx context.Context, service string) Reply {
	return o.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		step.Service = service
		return must(o.app.lease.Send(ctx, step, false))
	})
}

// Get requests a path, taken as it is, from the backend or another service.
func (a *App) Get(ctx context.Context, service, path string) Reply {
	step := binding.Step{Key: "services." + service, Values: a.lease.Values(nil)}
	step.HTTP, step.Service = "GET "+strings.NewReplacer("{", "%7B", "}", "%7D").Replace(path), service
	if service == backend {
		step.Key = "stack"
	}
	return replyOf(must(a.lease.RunStep(ctx, step, binding.Call{})))
}

// SaveWorkspace asks the backend to make the workspace its default. Where the profile does not bind that, it sends
// the request of save_setting with a field named workspace in place of the one that holds the text.
func (a *App) SaveWorkspace(ctx context.Context, name string) Reply {
	if save := a.Op(op.SaveWorkspace); save.Bound() {
		return save.With("workspace", name).Try(ctx)
	}
	return a.Op(op.SaveSetting).With("text", name).withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		Prove(step.HTTP != "" && step.JSON != nil, "operations."+string(op.SaveWorkspace), "the profile does not bind save_workspace")
		step.JSON = renameTextField(step.JSON)
		return must(a.lease.Send(ctx, step, false))
	})
}

func renameTextField(template any) any {
	fields, isObject := template.(map[string]any)
	if !isObject {
		return template
	}
	renamed := map[string]any{}
	for name, value := range fields {
		if text, _ := value.(string); strings.Contains(text, "{{text}}") {
			renamed["workspace"] = "{{text}}"
		} else if name != "workspace" {
			renamed[name] = renameTextField(value)
		}
	}
	return renamed
}

package thoth

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Answered runs the operation while its own tht call gets the given answer, and proves that it did.
func (o Operation) Answered(ctx context.Context, answer probe.Output) Reply {
	fault := o.app.Inject(ctx, probe.Rule{Caller: probe.ByBackend, Args: o.ThtWords(), Reply: &answer})
	defer fault.Lift(ctx)
	request, _ := fault.Provoke(ctx, o)
	return request.Reply(ctx)
}

// Provoke sends the route's request, and returns once the rule has caught its own tht call. A route
// that answers from a cache is asked again, for as long as the target has to settle.
func (f *Fault) Provoke(ctx context.Context, route Operation) (request *Pending, victim int) {
	route.app.Settles(ctx, func() bool {
		if request == nil || len(f.since.StartedPis(ctx)) == 0 && !f.Fired(ctx) {
			request = route.Begin(ctx)
			if came, limit := route.app.withinStep(ctx, func() bool { return request.Done() || f.Fired(ctx) }); !came {
				panic(route.unanswered(limit))
			}
		}
		if !f.Fired(ctx) && !request.Refused(ctx) {
			route.app.Quiet(ctx, request.Reply(ctx).Took)
		}
		return f.Fired(ctx) || request.Refused(ctx)
	})
	return request, f.awaitVictim(ctx, route, request)
}

func (f *Fault) awaitVictim(ctx context.Context, call Operation, request *Pending) int {
	key := "calls." + string(call.Name)
	call.app.Await(ctx, key, "the tht call of "+string(call.Name), func() bool { return request.Done() || f.Fired(ctx) })
	pid, _ := f.Victim(ctx)
	if pid == 0 {
		request.Reply(ctx).Must()
		var made []string
		for _, other := range f.since.Calls(ctx, probe.ByBackend) {
			made = append(made, other.String())
		}
		Prove(len(made) > 0, "stack.shims.tht", "%s made no tht call through the shim", call.Name)
		Prove(false, key, "%s never fired: %s made only the calls %q", f.What, call.Name, slices.Compact(slices.Sorted(slices.Values(made))))
	}
	return pid
}

// StandingReply is what the profile has the operation's tht call print.
func (o Operation) StandingReply() string {
	call, replies := Call{Args: o.ThtWords()}, o.app.Profile.Replies
	for _, name := range slices.Sorted(maps.Keys(replies)) {
		if call.Has(replies[name].Call) {
			return o.app.Render("replies."+name+".stdout", replies[name].Stdout, nil)
		}
	}
	panic(&BindingError{Key: "calls." + string(o.Name), Problem: fmt.Sprintf("no entry under replies answers `%s`", call)})
}

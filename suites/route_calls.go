package suites

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// limitedCalls are the tht calls whose time limits the profile gives.
var limitedCalls = []op.Name{op.Preview, op.Search, op.ListSessions, op.Ping, op.Ollama}

// routeCall is a route, one of the tht calls behind it, and the target's limit on that call, for 4.2.
type routeCall struct {
	app   *thoth.App
	name  string
	route op.Name
	// session is ready for a preview.
	session *thoth.Session
	// kind is the one of limitedCalls that it is, if any.
	kind  op.Name
	words []string
	// otherWork is the time allowed for the rest of the route.
	limit, otherWork time.Duration
}

// own reports whether the route exists to make this call.
func (c routeCall) own() bool { return c.kind == c.route }

func (c routeCall) limitKey() string {
	if c.kind == op.ListSessions {
		return "timeouts.default"
	}
	return "timeouts." + string(c.kind)
}

// operation is a request that the route has not had before.
func (c routeCall) operation(ctx context.Context) thoth.Operation {
	session := c.session
	if c.route == op.Resume || c.route == op.Archive {
		session = c.app.NewSession(ctx)
	}
	request := session.Op(c.route).With("question", thoth.Marker("question")).With("text", thoth.Marker("setting"))
	if !c.own() {
		return request.AnyStepMayFail()
	}
	return request
}

// making returns the route with one of its calls. A call that the profile has no limit for gets the longest.
func (c routeCall) making(call thoth.Call) routeCall {
	limits := c.app.Profile.Timeouts
	c.kind, c.words, c.limit = "", call.Words(), limits.Longest()
	for kind, limit := range map[op.Name]time.Duration{op.Preview: limits.Preview.Duration, op.Search: limits.Search.Duration,
		op.ListSessions: limits.Default.Duration, op.Ping: limits.Ping.Duration, op.Ollama: limits.Ollama.Duration} {
		if words := c.app.Profile.Calls[string(kind)]; call.Has(words) && !c.own() {
			c.kind, c.words, c.limit = kind, words, limit
		}
	}
	c.name = string(c.route)
	if !c.own() {
		c.name = fmt.Sprint(cmp.Or(string(c.kind), "`tht "+strings.Join(c.words, " ")+"`"), " inside ", c.route)
	}
	return c
}

// learn uses the route while tht works, and lists its calls.
func (c routeCall) learn(ctx context.Context) (calls []routeCall) {
	request := c.operation(ctx)
	mark := c.app.Mark(ctx)
	took := timed(func() { request.Do(ctx) })
	made := mark.Calls(ctx, probe.ByBackend)
	if len(made) > 1 || len(mark.StartedPis(ctx)) > 0 {
		c.otherWork = 2 * took
	}
	if slices.Contains(limitedCalls, c.route) {
		made = slices.Insert(made, 0, thoth.Call{Args: request.ThtWords()})
	}
	for _, each := range made {
		call := c.making(each)
		if !slices.ContainsFunc(calls, func(known routeCall) bool { return known.name == call.name }) {
			calls = append(calls, call)
		}
	}
	return calls
}

// routeCalls lists the calls of the routes that are bound. Each route's own comes first, the longest limit before the others.
func routeCalls(ctx context.Context, app *thoth.App, routes ...op.Name) (calls []routeCall) {
	session := app.NewSession(ctx).ReadyFor(ctx, op.Preview)
	start := app.Checkpoint(ctx)
	for _, name := range routes {
		if _, lacks := app.Profile.Lacks[string(name)]; app.Op(name).Bound() && !lacks {
			Row(string(name), func() {
				Given("it works while tht does", func() { calls = append(calls, routeCall{app: app, route: name, session: session}.learn(ctx)...) })
			})
		}
	}
	Prove(slices.ContainsFunc(calls, routeCall.own), "operations.preview", "none of the routes with a time limit is bound and works")
	// A backend may remember a healthy answer, and would then make no call to disturb.
	start.Restore(ctx)
	app.RestartBackend(ctx)
	rank := func(c routeCall) time.Duration {
		if c.own() {
			return -c.limit
		}
		return 0
	}
	slices.SortStableFunc(calls, func(a, b routeCall) int { return cmp.Compare(rank(a), rank(b)) })
	return calls
}

// ownCalls is the call for which each of the routes that start no Pi exists.
func ownCalls(ctx context.Context, app *thoth.App) []routeCall {
	calls := routeCalls(ctx, app, op.Preview, op.Search, op.ListSessions, op.Ping)
	return slices.DeleteFunc(calls, func(c routeCall) bool { return !c.own() })
}

func quickestCall(ctx context.Context, app *thoth.App) routeCall {
	calls := ownCalls(ctx, app)
	return calls[len(calls)-1]
}

// proveAllMade shows that each call with a limit of its own is behind some route.
func proveAllMade(app *thoth.App, calls []routeCall, kinds ...op.Name) {
	for _, kind := range kinds {
		if _, lacks := app.Profile.Lacks[string(kind)]; !lacks && !app.Op(kind).Bound() {
			Row("the time limit on "+string(kind), func() {
				Prove(slices.ContainsFunc(calls, func(c routeCall) bool { return c.kind == kind }), app.Op(kind).Key(),
					"the profile binds no route for it, and no other route runs `tht %s`", strings.Join(app.Op(kind).ThtWords(), " "))
			})
		}
	}
}

// isOptional reports whether the route succeeds even when its own call fails, as one that only looks something up may.
func (c routeCall) isOptional(ctx context.Context) bool {
	mark := c.app.Mark(ctx)
	reply := c.operation(ctx).Answered(ctx, probe.Outage)
	if reply.OK && c.kind != op.Search && c.kind != op.Ollama && len(mark.StartedPis(ctx)) == 0 {
		reply.Blame("the profile takes this for a success though tht failed; say under ok what success is")
	}
	return reply.OK
}

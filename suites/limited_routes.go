package suites

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// limitedRoute is a route, a tht call behind it and the target's limit on that call, for 4.2.
type limitedRoute struct {
	app         *thoth.App
	name        string
	route, call thoth.Operation
	// words are those of the call, where the profile does not give them.
	words []string
	limit time.Duration
	// tolerant is set for a route that succeeds without the call, and otherWork is how long the rest of it takes.
	tolerant  bool
	otherWork time.Duration
}

func newLimitedRoute(app *thoth.App, route thoth.Operation, call op.Name) limitedRoute {
	limits := app.Profile.Timeouts
	limit := map[op.Name]profile.Duration{op.Preview: limits.Preview, op.Search: limits.Search, op.ListSessions: limits.Default,
		op.Ping: limits.Ping, op.Ollama: limits.Ollama}[call]
	return limitedRoute{app: app, name: string(call), route: route, call: app.Op(call), limit: limit.Duration}
}

func (r limitedRoute) limitKey() string {
	if r.call.Name == op.ListSessions {
		return "timeouts.default"
	}
	return "timeouts." + string(r.call.Name)
}

// proved shows that the route works, and learns what it does when its call fails.
func (r limitedRoute) proved(ctx context.Context) limitedRoute {
	mark := r.app.Mark(ctx)
	failed := r.route.Answered(ctx, outage)
	if r.tolerant = failed.OK; r.tolerant {
		// A route that exists to make the call cannot do without it. One that starts an agent, or only looks something up, may.
		if r.call.Name != op.Search && r.call.Name != op.Ollama && len(mark.StartedPis(ctx)) == 0 {
			failed.Blame("the profile takes this for a success though tht failed; say under ok what success is")
		}
		r.otherWork = 2 * failed.Took
		Row(r.name+" reports a timeout", func() { NotApplicable("it succeeds even when its tht call fails") })
	}
	// A backend may remember the failure for a moment.
	if !r.app.Settles(ctx, func() bool { return r.route.Try(ctx).OK }) {
		r.route.Do(ctx)
	}
	return r
}

// limitedRoutes lists the bound routes, longest limit first.
func limitedRoutes(ctx context.Context, app *thoth.App) (routes []limitedRoute) {
	session := app.NewSession(ctx).ReadyFor(ctx, op.Preview)
	Given("each route succeeds when its tht call does, and fails when it fails", func() {
		for _, name := range []op.Name{op.Preview, op.Search, op.ListSessions, op.Ping} {
			if route := session.Op(name); route.Bound() {
				routes = append(routes, newLimitedRoute(app, route, name).proved(ctx))
			}
		}
		Prove(len(routes) > 0, "operations.preview", "the profile binds none of the routes")
		// A backend may remember a healthy answer, and would then make no call to disturb.
		app.RestartBackend(ctx)
	})
	slices.SortStableFunc(routes, func(a, b limitedRoute) int { return cmp.Compare(b.limit, a.limit) })
	return routes
}

func quickestRoute(ctx context.Context, app *thoth.App) limitedRoute {
	routes := limitedRoutes(ctx, app)
	return routes[len(routes)-1]
}

// furtherRoutes finds the calls that limitedRoutes leaves out: ollama's, and each that has no route of its own but is made
// when a session starts. Ollama's own route comes last, since its fault lasts, and a start may need that call first.
func furtherRoutes(ctx context.Context, app *thoth.App) (routes []limitedRoute) {
	var last []limitedRoute
	var starting []thoth.Call
	var startTook time.Duration
	for _, name := range []op.Name{op.Preview, op.Search, op.ListSessions, op.Ping, op.Ollama} {
		own := app.Op(name)
		if _, lacks := app.Profile.Lacks[string(name)]; lacks || own.Bound() && name != op.Ollama {
			continue
		}
		Row("the time limit on "+string(name), func() {
			if own.Bound() {
				last = append(last, newLimitedRoute(app, own, name).proved(ctx))
				return
			}
			words := own.ThtWords()
			if startTook == 0 {
				mark := app.Mark(ctx)
				startTook = timed(func() { app.StartSession(ctx) })
				starting = mark.Calls(ctx, probe.ByBackend)
			}
			Prove(slices.ContainsFunc(starting, func(call thoth.Call) bool { return call.End(words) >= 0 }), own.Key(),
				"the profile binds no route for it, and start_session does not run `tht %s`", strings.Join(words, " "))
			route := newLimitedRoute(app, app.Op(op.StartSession).With("question", thoth.Marker("question")).AnyStepMayFail(), name)
			route.name, route.tolerant, route.otherWork = route.name+" inside start_session", true, 2*startTook
			routes = append(routes, route)
		})
	}
	return slices.Concat(routes, writingRoutes(ctx, app), last)
}

// writingRoutes are the routes that store something. The profile has no limit for them, so each gets the longest.
func writingRoutes(ctx context.Context, app *thoth.App) (routes []limitedRoute) {
	limits := app.Profile.Timeouts
	add := func(route thoth.Operation, words []string) {
		routes = append(routes, limitedRoute{app: app, name: string(route.Name), route: route.AnyStepMayFail(), call: route, words: words, tolerant: true,
			limit: max(limits.Default.Duration, limits.Preview.Duration, limits.Search.Duration)})
	}
	if start := app.Op(op.StartSession).With("question", thoth.Marker("question")); start.Bound() && app.Profile.Calls[string(start.Name)] != nil {
		add(start, start.ThtWords())
	}
	for _, route := range []thoth.Operation{app.Op(op.SaveSetting).With("text", thoth.Marker("setting")), app.NewSession(ctx).Op(op.Archive)} {
		Row("the time limit on "+string(route.Name), func() {
			defer app.Checkpoint(ctx).Restore(ctx)
			mark := app.Mark(ctx)
			route.Do(ctx)
			calls := mark.Calls(ctx, probe.ByBackend)
			if len(calls) == 0 {
				NotApplicable("it makes no tht call")
			}
			last := calls[len(calls)-1].Args
			add(route, last[:min(len(last), 2)])
		})
	}
	return routes
}

package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// ModelID names the scripted model.
const ModelID = "scripted"

// scripted is the model that a probe is to serve on a port.
func scripted(port int) wire.Model {
	return wire.Model{Provider: "thothcheck", ID: ModelID, Addr: loopback(port)}
}

// described returns the profile's services, with the backend as one of them.
func described(p *profile.Profile) map[string]profile.Service {
	all := map[string]profile.Service{backend: {Origin: p.Stack.Origin, Command: p.Stack.Command, Port: p.Stack.Port, Ready: p.Stack.Ready}}
	maps.Copy(all, p.Services)
	return all
}

// values are the template values as one service sees them.
func (st *Stack) values(viewer *service) profile.Values {
	f, model := st.site.facts, st.target.Model
	services := map[string]any{}
	for name, v := range st.services {
		host, port := v.host, v.open
		if v.node == viewer.node {
			host, port = "127.0.0.1", v.port
		}
		services[name] = map[string]any{"host": host, "port": port, "url": "http://" + net.JoinHostPort(host, strconv.Itoa(port))}
	}
	return profile.Values{
		"root": st.root, "data": st.data, "port": viewer.port, "listen": st.listen,
		"storage": st.storage, "arch": st.arch, "services": services,
		"db": map[string]any{"url": st.db.url(dbUser, f.Password, st.databaseName()),
			"host": st.db.Host, "port": st.db.Port, "name": st.databaseName(), "user": dbUser, "password": f.Password},
		"model": map[string]any{"provider": model.Provider, "id": model.ID, "url": "http://" + model.Addr + "/v1"},
	}
}

// renderer fills in templates, and keeps the first error with its profile key.
type renderer struct {
	values profile.Values
	err    error
}

func (st *Stack) renderer(viewer *service) *renderer {
	r := &renderer{values: st.values(viewer)}
	own := map[string]any{}
	for name, template := range st.site.profile.Values {
		value, err := r.values.Tree(template)
		r.check("values."+name, err)
		own[name] = value
	}
	r.values["values"] = own
	return r
}

func (r *renderer) check(key string, err error) {
	if err != nil && r.err == nil {
		r.err = &Error{Key: key, Err: fmt.Errorf("%s: %w", key, err)}
	}
}

func (r *renderer) text(key, template string) string {
	text, err := r.values.Text(template)
	r.check(key, err)
	return text
}

func (r *renderer) list(key string, templates []string) []string {
	list, err := r.values.Argv(templates)
	r.check(key, err)
	return list
}

// add renders a map's keys and values on top of into.
func (r *renderer) add(into map[string]string, key string, templates map[string]string) map[string]string {
	for name, template := range templates {
		into[r.text(key+"."+name, name)] = r.text(key+"."+name, template)
	}
	return into
}

func (r *renderer) stackEnv(p *profile.Profile, storage string) map[string]string {
	env := r.add(map[string]string{}, "stack.env", p.Stack.Env)
	return r.add(env, "stack.storage."+storage+".env", p.Stack.Storage[storage].Env)
}

// prepare renders the profile for this stack, and hands it to the probes.
func (st *Stack) prepare(ctx context.Context) error {
	for name := range st.services {
		if err := st.prepareService(ctx, name); err != nil {
			return err
		}
	}
	r := st.renderer(st.services[backend])
	st.Values = r.values
	target := r.target(st.target, st.site.profile, st.storage)
	if err := st.setUp(ctx, r); err != nil {
		return err
	}
	return st.nodes[0].conn.Call(ctx, "prepare", nil, target)
}

// setUp tells the backend's probe how to run programs, unless the renderer has met an error.
func (st *Stack) setUp(ctx context.Context, r *renderer) error {
	env := map[string]string{"PGSSLMODE": "disable"} // the tracer reads what is sent to Postgres
	maps.Copy(env, st.setup.Env)
	maps.Copy(env, r.stackEnv(st.site.profile, st.storage))
	if r.err != nil {
		return r.err
	}
	setup := st.setup
	setup.Root, setup.Env, setup.Owned, setup.DB = st.root, env, []string{st.data, st.target.CompileCache}, st.database()
	return st.nodes[0].conn.Call(ctx, "setup", nil, setup)
}

func (r *renderer) hidden(p *profile.Profile) []string {
	patterns := r.list("stack.hide", p.Stack.Hide)
	r.check("stack.hide", hide.Check(patterns))
	return patterns
}

// target adds the profile's part to the driver's.
func (r *renderer) target(target wire.Target, p *profile.Profile, storage string) wire.Target {
	target.Files = r.add(map[string]string{}, "stack.files", p.Stack.Files)
	target.Hide, target.State, target.Shims = r.hidden(p), r.list("stack.state", p.Stack.State), map[string]wire.Shim{}
	r.add(target.Files, "stack.storage."+storage+".files", p.Stack.Storage[storage].Files)
	if len(target.State) == 0 {
		target.State = []string{r.text("stack.state", "{{data}}")}
	}
	for program, shim := range p.Stack.Shims {
		key := "stack.shims." + program
		target.Shims[program] = wire.Shim{By: shim.By, Variable: r.text(key, shim.Variable), Path: r.text(key, shim.Path),
			Interpreter: r.text(key, shim.Interpreter), Module: r.text(key, shim.Module)}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Replies)) {
		key, reply := "replies."+name, p.Replies[name]
		target.Replies = append(target.Replies, wire.Reply{Call: r.list(key, reply.Call),
			Stdout: r.text(key, reply.Stdout), Stderr: r.text(key, reply.Stderr), Exit: reply.Exit})
	}
	// Where two replies match a call, the one that names more of its words is meant.
	slices.SortStableFunc(target.Replies, func(a, b wire.Reply) int { return len(b.Call) - len(a.Call) })
	return target
}

// prepareService renders a service, and sets up its probe if it has one of its own.
func (st *Stack) prepareService(ctx context.Context, name string) error {
	p, v, key := st.site.profile, st.services[name], keyOf(name)
	r, description := st.renderer(v), described(p)[name]
	shared := v.node == st.nodes[0]
	env := map[string]string{}
	if shared {
		env = r.stackEnv(p, st.storage)
	}
	if len(description.Command) > 0 {
		v.spec.Argv, v.spec.Dir = r.list(key+".command", description.Command), ""
	}
	v.spec.Name, v.spec.Port, v.spec.Timeout = name, v.port, p.Timeouts.Start.Duration
	v.spec.Env, v.spec.Ready = r.add(env, key+".env", description.Env), r.text(key+".ready", description.Ready)
	v.spec.Hasty = st.site.facts.Hasty
	v.spec.Headers = r.add(map[string]string{}, "headers", p.Headers)
	if r.err != nil || shared {
		return r.err
	}
	image := st.site.facts.Images[name]
	return v.node.conn.Call(ctx, "setup", nil, wire.Setup{User: image.User, Root: cmp.Or(image.Dir, "/"), Env: image.Env})
}

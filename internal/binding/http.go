package binding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

const (
	maxBody = 16 << 20
	// exitTime is how long a backend may take to go after it has dropped a connection.
	exitTime = time.Second
)

// client uses no proxy and follows no redirect, so a target cannot send it elsewhere. It keeps no
// connection, so a restarted backend is never blamed for a stale one.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// ServiceURL starts the service if it is one that runs on demand.
func (r *Runner) ServiceURL(ctx context.Context, service string) (string, error) {
	if service != "frontend" && service != "replay" {
		return r.Stack.URL(service), nil
	}
	if _, defined := r.Profile.Services[service]; !defined {
		return "", Blame("services."+service, "the profile has no %s service", service)
	}
	return r.Stack.URL(service), r.Stack.Start(ctx, service)
}

// Headers are the profile's, which go with every request.
func (r *Runner) Headers() (map[string]string, error) {
	headers, err := r.Values(nil).Map(r.Profile.Headers)
	if err != nil {
		return nil, Blame("headers", "%v", err)
	}
	return headers, nil
}

// Request builds a step's request, and describes it on one line.
func (r *Runner) Request(ctx context.Context, step Step) (request *http.Request, sent string, err error) {
	if step.HTTP == "" {
		return nil, "", Blame(step.Key, "this operation's subject must be an http step")
	}
	origin, err := r.ServiceURL(ctx, cmp.Or(step.Service, Backend))
	shared, headersErr := r.Headers()
	if err = cmp.Or(err, headersErr); err != nil {
		return nil, "", err
	}
	fill := filler{Step: step}
	method, template, _ := strings.Cut(step.HTTP, " ")
	path, err := Address(step.Values, strings.TrimSpace(template))
	fill.check("http", err)
	body, parameters, own := fill.payload(), fill.table("query", step.Query), fill.table("headers", step.Headers)
	request, err = http.NewRequestWithContext(ctx, method, origin+path, strings.NewReader(body))
	fill.check("http", err)
	if fill.err != nil {
		return nil, "", fill.err
	}
	query := url.Values{}
	for name, value := range parameters {
		query.Set(name, value)
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+query.Encode(), "&")
	if step.JSON != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, headers := range []map[string]string{shared, own} {
		for name, value := range headers {
			request.Header.Set(name, value)
		}
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, strings.TrimSpace(method + " " + request.URL.RequestURI() + " " + body), nil
}

// Send sends a step's request. A patient one has no time limit of its own.
func (r *Runner) Send(ctx context.Context, step Step, patient bool) (Reply, error) {
	request, sent, err := r.Request(ctx, step)
	if err != nil {
		return Reply{}, err
	}
	limit := r.Patience.Limit(r.Profile.Timeouts.Step.Duration, &r.Patience.Answered)
	if !patient {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		request = request.WithContext(limited)
	}
	status, body, err := exchange(request)
	switch {
	case ctx.Err() != nil:
		return Reply{}, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		r.Patience.TimedOut()
		return Reply{}, &Error{Key: step.Key, Hung: true, Problem: fmt.Sprintf("%s had no answer within %s", r.Trail.Clip(sent), limit)}
	case len(body) > maxBody:
		return Reply{}, Blame(step.Key, "the answer to %s is over %d MiB", r.Trail.Clip(sent), maxBody>>20)
	case err != nil && r.backendExits(ctx):
		// A backend that a request kills has given an answer of sorts. Any other broken connection may be ours.
		return Reply{Sent: sent, Got: "no answer, as the backend has exited", Crashed: true}, nil
	case err != nil:
		return Reply{}, fmt.Errorf("%s: %w", r.Trail.Clip(sent), err)
	}
	if cmp.Or(step.Service, Backend) == Backend {
		r.Patience.Answered.Store(true)
	}
	return Reply{OK: status/100 == 2, Status: status, Body: body, Sent: sent, Got: fmt.Sprint(status, " ", body)}, nil
}

func exchange(request *http.Request) (status int, body string, err error) {
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	return response.StatusCode, string(data), err
}

// Ping returns once the backend has answered its ready path, or has refused the connection.
func (r *Runner) Ping(ctx context.Context) {
	step := Step{Values: r.Values(nil)}
	step.HTTP = "GET " + r.Profile.Stack.Ready
	if r.Profile.Stack.Ready != "" {
		if request, _, err := r.Request(ctx, step); err == nil {
			_, _, _ = exchange(request)
		}
	}
}

func (r *Runner) backendExits(ctx context.Context) bool {
	for deadline := time.Now().Add(exitTime); time.Now().Before(deadline); time.Sleep(exitTime / 50) {
		processes, err := r.Stack.Probe.Processes(ctx)
		if !slices.ContainsFunc(processes, func(p probe.Process) bool { return p.Service == Backend }) {
			return err == nil
		}
	}
	return false
}

package thoth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

const maxBody = 16 << 20

// client uses no proxy and follows no redirect, so a target cannot send it elsewhere. It keeps no
// connection, so a restarted backend is never blamed for a stale one.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// address renders a path, with each value escaped for the part of the URL that it lands in.
func address(values profile.Values, key, template string) string {
	return bound(values.Escaped(template, func(before string, value any) string {
		switch {
		case value == nil:
			return ""
		case strings.Contains(before, "?"):
			return url.QueryEscape(jsonread.Text(value))
		}
		return url.PathEscape(jsonread.Text(value))
	}))(key)
}

// serviceURL starts the service if it is one that runs on demand.
func (a *App) serviceURL(ctx context.Context, service string) string {
	if service == "frontend" || service == "replay" {
		_, defined := a.Profile.Services[service]
		Prove(defined, "services."+service, "the profile has no %s service", service)
		raise(a.stack.Start(ctx, service))
	}
	return a.stack.URL(service)
}

func (a *App) headers() map[string]string {
	return bound(a.values(nil).Map(a.Profile.Headers))("headers")
}

func (a *App) request(ctx context.Context, act action) (*http.Request, string) {
	Prove(act.HTTP != "", act.key, "this operation's subject must be an http step")
	method, template, _ := strings.Cut(act.HTTP, " ")
	target := a.serviceURL(ctx, cmp.Or(act.Service, backend)) + address(act.values, act.key+".http", strings.TrimSpace(template))
	body := act.payload()
	request := bound(http.NewRequestWithContext(ctx, method, target, strings.NewReader(body)))(act.key + ".http")
	query := url.Values{}
	for name, value := range bound(act.values.Map(act.Query))(act.key + ".query") {
		query.Set(name, value)
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+query.Encode(), "&")
	if act.JSON != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, headers := range []map[string]string{a.headers(), bound(act.values.Map(act.Headers))(act.key + ".headers")} {
		for name, value := range headers {
			request.Header.Set(name, value)
		}
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, strings.TrimSpace(method + " " + request.URL.RequestURI() + " " + body)
}

func (a *App) httpStep(ctx context.Context, act action) Reply {
	request, sent := a.request(ctx, act)
	limit := a.patience(&a.pool.answered)
	if !act.patient {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		request = request.WithContext(limited)
	}
	status, body, err := exchange(request)
	raise(ctx.Err())
	Prove(a.inTime(!errors.Is(err, context.DeadlineExceeded)), act.key, "%s had no answer within %s", a.Trail.Clip(sent), limit)
	Prove(len(body) <= maxBody, act.key, "the answer to %s is over %d MiB", a.Trail.Clip(sent), maxBody>>20)
	if err != nil {
		// A backend that a request kills has given an answer of sorts. Any other broken connection may be ours.
		if !a.Within(ctx, promptAnswer, func() bool { return !a.BackendRuns(ctx) }) {
			raise(fmt.Errorf("%s: %w", a.Trail.Clip(sent), err))
		}
		return Reply{Sent: sent, Got: "no answer, as the backend has exited"}
	}
	if cmp.Or(act.Service, backend) == backend {
		a.pool.answered.Store(true)
	}
	return Reply{OK: status/100 == 2, Status: status, Body: body, Sent: sent, Got: fmt.Sprint(status, " ", body)}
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

// Get requests a path, taken as it is, from the backend or another service.
func (a *App) Get(ctx context.Context, service, path string) Reply {
	literal := strings.NewReplacer("{", "%7B", "}", "%7D").Replace(path)
	key := "services." + service
	if service == backend {
		key = "stack"
	}
	return a.act(ctx, action{Step: profile.Step{HTTP: "GET " + literal, Service: service}, key: key, values: a.values(nil)}, nil)
}

// TryOn sends an operation's request to another service than the backend.
func (a *App) TryOn(ctx context.Context, service, operation string, with With) Reply {
	return a.perform(ctx, operation, invocation{with: with, subject: func(ctx context.Context, act action) Reply {
		act.Service = service
		return a.httpStep(ctx, act)
	}})
}

// RequestOf builds an operation's request, and does not send it.
func (a *App) RequestOf(ctx context.Context, operation string, with With) (request *http.Request) {
	a.perform(ctx, operation, invocation{with: with, subject: func(ctx context.Context, act action) Reply {
		request, _ = a.request(ctx, act)
		return Reply{}
	}})
	return request
}

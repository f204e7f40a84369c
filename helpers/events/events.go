// Package events reads one server-sent event stream, as a browser's EventSource would.
package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unique"

	"github.com/r3labs/sse/v2"
	"gopkg.in/cenkalti/backoff.v1"
)

// A stream that passes one of these limits ends with ErrTooLarge.
const (
	MaxEventBytes  = 8 << 20
	MaxStreamBytes = 64 << 20
)

const (
	// eventOverhead counts against MaxStreamBytes, so that endless empty events reach it too.
	eventOverhead = 128
	refusalBytes  = 4 << 10
	refusalWait   = 2 * time.Second
)

// ErrTooLarge is why a stream ended when the server sent more than the limits allow.
var ErrTooLarge = errors.New("the event stream is too large")

// Event is one dispatched frame.
type Event struct {
	// ID is set only when this very frame carried one.
	ID string
	// Name is "message" when the frame gave none.
	Name string
	Data string
	At   time.Time
}

// Request says which stream to open.
type Request struct {
	URL    string
	Header http.Header
	// Cursor is sent as Last-Event-ID unless it is empty.
	Cursor string
	// OnOpen is called once the answer's headers are in, and OnEvent then hears each event in turn.
	OnOpen  func()
	OnEvent func(Event)
}

// Refused is the error for any answer but a 200 event stream.
type Refused struct {
	Status      int
	ContentType string
	// Body is the start of the answer.
	Body string
}

func (r *Refused) Error() string {
	return fmt.Sprintf("the answer is not an event stream: status %d, content type %q, body %q", r.Status, r.ContentType, r.Body)
}

// Read reads one connection until the server ends it, which is no error, or ctx ends. It never reconnects.
// The cursor is the Last-Event-ID that a browser would come back with.
func Read(ctx context.Context, request Request) (cursor string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var lastID atomic.Value // The library reads ahead, in a goroutine of its own.
	lastID.Store(request.Cursor)
	client := newClient(request)
	client.ResponseValidator = func(_ *sse.Client, response *http.Response) error {
		if err := refusal(response); err != nil {
			return err
		}
		response.Body = newFilter(response.Body, func(id string) { lastID.Store(id) })
		request.OnOpen()
		return nil
	}
	size := 0
	err = client.SubscribeRawWithContext(ctx, func(frame *sse.Event) {
		size += len(frame.ID) + len(frame.Event) + len(frame.Data) + eventOverhead
		if size > MaxStreamBytes {
			cancel(fmt.Errorf("%w: its events are over %d MiB in all", ErrTooLarge, MaxStreamBytes>>20))
		}
		if ctx.Err() == nil {
			request.OnEvent(Event{ID: shared(frame.ID[1:]), Name: shared(frame.Event), Data: shared(frame.Data), At: time.Now()})
		}
	})
	return lastID.Load().(string), cmp.Or(context.Cause(ctx), err)
}

// shared lets the many clients that get one event hold one copy of its text.
func shared(text []byte) string { return unique.Make(string(text)).Value() }

func newClient(request Request) *sse.Client {
	// The library's buffer has room for a frame whose id, name and data all grew by repairs to UTF-8.
	client := sse.NewClient(request.URL, sse.ClientMaxBufferSize(8*MaxEventBytes))
	client.ReconnectStrategy = &backoff.StopBackOff{}
	client.Connection = &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != via[0].URL.Host || len(via) > 5 {
				return http.ErrUseLastResponse // A target must not send the harness to another host.
			}
			return nil
		},
	}
	for name, values := range request.Header {
		client.Headers[http.CanonicalHeaderKey(name)] = strings.Join(values, ", ")
	}
	if request.Cursor != "" {
		client.Headers[http.CanonicalHeaderKey("Last-Event-ID")] = request.Cursor
	}
	return client
}

func refusal(response *http.Response) error {
	contentType := response.Header.Get("Content-Type")
	media, _, _ := mime.ParseMediaType(contentType)
	if response.StatusCode == http.StatusOK && media == "text/event-stream" {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	defer time.AfterFunc(refusalWait, func() { _ = response.Body.Close() }).Stop()
	body, _ := io.ReadAll(io.LimitReader(response.Body, refusalBytes))
	return &Refused{Status: response.StatusCode, ContentType: contentType, Body: string(body)}
}

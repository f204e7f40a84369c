package events

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/thothcheck/thothcheck/helpers/browser"
	"github.com/thothcheck/thothcheck/internal/dev/fuzzseed"
)

var large = strings.Repeat("x", 200_000)

// awkward holds streams and their events, each written as "id|name|data".
var awkward = []struct {
	name, stream string
	want         []string
	cursor       string
}{
	{"plain", "id: 1\nevent: gate\ndata: a\n\n", []string{"1|gate|a"}, "1"},
	{"cut off in the data", "id: 1\ndata: a\n\nid: 2\ndata: b", []string{"1|message|a"}, "1"},
	{"cut off before the blank line", "id: 1\ndata: a\n\nid: 2\ndata: b\n", []string{"1|message|a"}, "1"},
	{"cut off in the id", "id: 10\ndata: a\n\nid: 1", []string{"10|message|a"}, "10"},
	{"heartbeat after an id", "id: 1\ndata: a\n\n: ping\n\n\n\n", []string{"1|message|a"}, "1"},
	{"no id of its own", "id: 1\ndata: a\n\ndata: b\n\n", []string{"1|message|a", "|message|b"}, "1"},
	{"empty id", "id: 1\ndata: a\n\nid\ndata: b\n\n", []string{"1|message|a", "|message|b"}, ""},
	{"id alone", "id: 7\n\ndata: a\n\n", []string{"|message|a"}, "7"},
	{"id with a NUL", "id: 1\x002\ndata: a\n\n", []string{"|message|a"}, ""},
	{"id with colons", "id:17:4\ndata:a:b\n\n", []string{"17:4|message|a:b"}, "17:4"},
	{"BOM", "\uFEFFid: 1\ndata: a\n\n", []string{"1|message|a"}, "1"},
	{"a later BOM", "data: a\n\n\uFEFFdata: b\n\n", []string{"|message|a"}, ""},
	{"CRLF", "id: 1\r\ndata: a\r\ndata: b\r\n\r\n", []string{"1|message|a\nb"}, "1"},
	{"CR", "data: a\r\rdata: b\r\r", []string{"|message|a", "|message|b"}, ""},
	{"mixed endings", "data: a\n\rdata: b\r\n\n", []string{"|message|a", "|message|b"}, ""},
	{"empty data", "data\n\ndata:\ndata:\n\n", []string{"|message|", "|message|\n"}, ""},
	{"spaces", "data:  a \n\ndata : b\n\n", []string{"|message| a "}, ""},
	{"a name does not last", "event: gate\n\ndata: a\n\n", []string{"|message|a"}, ""},
	{"retry and unknown fields", "retry: 60000\n\nDATA: x\ndatax: y\ndata: a\n\n", []string{"|message|a"}, ""},
	{"invalid UTF-8", "data: a\xffb\n\n", []string{"|message|a\uFFFDb"}, ""},
	{"over 64 KiB", "data: " + large + "\n\ndata: a\n\n", []string{"|message|" + large, "|message|a"}, ""},
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func serveAwkward(t *testing.T) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		i, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			w.Header().Set("Content-Type", "text/html")
			_, _ = io.WriteString(w, "<p>")
			return
		}
		_, _ = io.WriteString(w, awkward[i].stream)
	})
}

// readAll reads a stream to its end, and gives each event as "id|name|data".
func readAll(t *testing.T, url string) (got []string, cursor string, err error) {
	cursor, err = Read(t.Context(), Request{URL: url, OnOpen: func() {}, OnEvent: func(e Event) {
		got = append(got, e.ID+"|"+e.Name+"|"+e.Data)
	}})
	return got, cursor, err
}

func TestAwkwardStreams(t *testing.T) {
	url := serveAwkward(t)
	for i, c := range awkward {
		t.Run(c.name, func(t *testing.T) {
			got, cursor, err := readAll(t, url+"/"+strconv.Itoa(i))
			if err != nil || !slices.Equal(got, c.want) || cursor != c.cursor {
				t.Errorf("got %.80q at cursor %q (%v), want %.80q at %q", got, cursor, err, c.want, c.cursor)
			}
		})
	}
}

func TestTheTableAgreesWithChromium(t *testing.T) {
	b, err := browser.LaunchAny(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	page, err := b.NewPage(t.Context(), nil)
	if err == nil {
		err = page.Open(t.Context(), serveAwkward(t))
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range awkward {
		var got struct {
			Events []string
			Cursor string
		}
		err := page.Eval(t.Context(), `new Promise(done => {
			const seen = {events: [], cursor: ""}, source = new EventSource("/`+strconv.Itoa(i)+`");
			for (const name of ["message", "gate"])
				source.addEventListener(name, e => { seen.events.push(e.type + "|" + e.data); seen.cursor = e.lastEventId });
			source.onerror = () => { source.close(); done(seen) };
		})`, &got)
		var want []string
		for _, event := range c.want {
			_, rest, _ := strings.Cut(event, "|")
			want = append(want, rest)
		}
		if err != nil || !slices.Equal(got.Events, want) || got.Cursor != c.cursor {
			t.Errorf("%s: Chromium saw %.80q at cursor %q (%v), the table has %.80q at %q", c.name, got.Events, got.Cursor, err, want, c.cursor)
		}
	}
}

func TestAnythingButAnEventStreamIsRefused(t *testing.T) {
	for _, want := range []Refused{
		{200, "text/html", "<html>"},
		{204, "text/event-stream", ""},
		{404, "application/json", `{"error":"no such session"}`},
		{503, "text/event-stream", "down"},
		{302, "text/plain", "another host"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", want.ContentType)
			w.Header().Set("Location", serveAwkward(t)+"/0")
			w.WriteHeader(want.Status)
			_, _ = io.WriteString(w, want.Body)
		})
		_, _, err := readAll(t, url)
		if got, ok := errors.AsType[*Refused](err); !ok || *got != want {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
}

func TestAnIdleStreamOpensAndEndsWithItsContext(t *testing.T) {
	headers := make(chan http.Header, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cursor, err := Read(ctx, Request{URL: url, Cursor: "9:4", Header: http.Header{"X-User": {"ann"}}, OnOpen: cancel})
	if !errors.Is(err, context.Canceled) || cursor != "9:4" {
		t.Errorf("ended at %q with %v", cursor, err)
	}
	if sent := <-headers; sent.Get("Last-Event-ID") != "9:4" || sent.Get("X-User") != "ann" {
		t.Errorf("sent %v", sent)
	}
}

func TestAnEndlessStreamIsCutOff(t *testing.T) {
	for name, piece := range map[string]string{"one line": large, "many events": "data: " + large[:4000] + "\n\n"} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, piece)
			}
		})
		if _, _, err := readAll(t, url); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: ended with %v", name, err)
		}
	}
}

// FuzzFilter shows that how the bytes arrive changes nothing, and that a cut only ever loses frames.
func FuzzFilter(f *testing.F) {
	for _, c := range awkward[:len(awkward)-1] {
		f.Add([]byte(c.stream), uint(len(c.stream)/2))
	}
	for i, stream := range fuzzseed.Texts("data", "data: a", "id: 1", "id", "event: e", ":", " ", "\n", "\n\n", "\r", "\r\n", "\uFEFF", "\x00", "\xff") {
		f.Add([]byte(stream), uint(i))
	}
	pass := func(source io.Reader) []byte {
		out, _ := io.ReadAll(newFilter(io.NopCloser(source), func(string) {}))
		return out
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint) {
		whole := pass(bytes.NewReader(stream))
		if dripped := pass(iotest.OneByteReader(bytes.NewReader(stream))); !bytes.Equal(dripped, whole) {
			t.Errorf("a byte at a time gave %q, at once %q", dripped, whole)
		}
		part := pass(bytes.NewReader(stream[:cut%uint(len(stream)+1)]))
		if !bytes.HasPrefix(whole, part) || len(part) > 0 && !bytes.HasSuffix(part, []byte("\n\n")) {
			t.Errorf("a cut stream gave %q, the whole %q", part, whole)
		}
	})
}

package events

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// The filter starts every id with one of these, because r3labs/sse gives a frame with no id the
// previous frame's, and cannot tell an empty id from none.
const (
	withID    = '='
	withoutID = '-'
)

// filter passes on only the frames that a browser's EventSource would dispatch, whole and in one
// spelling. Unfiltered, r3labs/sse dispatches cut-off frames and heartbeats, and misreads a BOM.
type filter struct {
	io.Closer
	source *bufio.Reader
	// onCursor hears the id of each whole frame, dispatched or not.
	onCursor func(string)
	ready    bytes.Buffer
	line     []byte
	started  bool
	afterCR  bool
}

func newFilter(body io.ReadCloser, onCursor func(string)) *filter {
	return &filter{Closer: body, source: bufio.NewReader(body), onCursor: onCursor}
}

func (f *filter) Read(p []byte) (int, error) {
	for f.ready.Len() == 0 {
		if err := f.readFrame(); err != nil {
			return 0, err
		}
	}
	return f.ready.Read(p)
}

func (f *filter) readFrame() error {
	var data []byte
	name, id := "", string(withoutID)
	for {
		line, err := f.readLine(MaxEventBytes - len(data))
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.ToValidUTF8(bytes.TrimPrefix(value, []byte(" ")), []byte("\uFFFD"))
		switch string(field) {
		case "data":
			data = append(append(append(data, "data: "...), value...), '\n')
		case "event":
			name = string(value)
		case "id":
			if bytes.IndexByte(value, 0) < 0 {
				id = string(withID) + string(value)
			}
		}
	}
	if id[0] == withID {
		f.onCursor(id[1:])
	}
	if len(data) == 0 {
		return nil
	}
	if name == "" {
		name = "message"
	}
	fmt.Fprintf(&f.ready, "id: %s\nevent: %s\n%s\n", id, name, data)
	return nil
}

// readLine returns as soon as it sees a CR, so that a frame is not held back until more arrives.
func (f *filter) readLine(limit int) ([]byte, error) {
	f.line = f.line[:0]
	for {
		b, err := f.source.ReadByte()
		if err != nil {
			return nil, err
		}
		secondHalf := f.afterCR && b == '\n'
		f.afterCR = b == '\r'
		switch {
		case secondHalf:
		case b == '\r' || b == '\n':
			if !f.started {
				f.started = true
				return bytes.TrimPrefix(f.line, []byte("\uFEFF")), nil
			}
			return f.line, nil
		case len(f.line) >= limit:
			return nil, fmt.Errorf("%w: one event is over %d MiB", ErrTooLarge, MaxEventBytes>>20)
		default:
			f.line = append(f.line, b)
		}
	}
}

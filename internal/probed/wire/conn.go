// Package wire is the control protocol between thothcheck and a probe: a POST per operation, with the
// arguments as a JSON array and the result as a JSON value.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"
)

// Failure is the body of an answer that is not a 200.
type Failure struct {
	Message string `json:"message"`
	// Key is the profile key to look at.
	Key      string `json:"key,omitempty"`
	NotExist bool   `json:"not_exist,omitempty"`
}

// Error returns the message.
func (f *Failure) Error() string { return f.Message }

// Is lets a missing file be recognised across the wire.
func (f *Failure) Is(target error) bool { return f.NotExist && target == fs.ErrNotExist }

// Blame ties an error to a profile key.
func Blame(key string, err error) error { return &Failure{Message: err.Error(), Key: key} }

// Conn reaches one probe.
type Conn struct {
	// Addr is the host and port of the control API.
	Addr  string
	Token string
}

// client ignores proxy settings: the token must go to the probe alone.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute}}

// Call runs one operation, and decodes its result into out unless that is nil.
func (c Conn) Call(ctx context.Context, op string, out any, args ...any) error {
	body, err := c.post(ctx, op, args)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(body)
	if err != nil {
		return fmt.Errorf("the probe's answer to %s broke off: %w", op, err)
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(text, out)
}

// Lifeline opens the connection whose end ends the probe. ctx bounds only the opening.
func (c Conn) Lifeline(ctx context.Context) (cut func(), err error) {
	held, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	body, err := c.post(held, "lifeline", nil)
	if err != nil {
		cancel()
		return nil, err
	}
	return func() { cancel(); _ = body.Close() }, nil
}

func (c Conn) post(ctx context.Context, op string, args []any) (io.ReadCloser, error) {
	text, err := json.Marshal(args)
	if err != nil {
		return nil, fmt.Errorf("probe %s: %w", op, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.Addr+"/"+op, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := client.Do(request)
	if err != nil {
		if wrapped := new(url.Error); errors.As(err, &wrapped) {
			err = wrapped.Err
		}
		return nil, fmt.Errorf("the probe did not answer %s: %w", op, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	failure := &Failure{}
	if json.NewDecoder(response.Body).Decode(failure) != nil || failure.Message == "" {
		failure.Message = fmt.Sprintf("the probe answered %s with %s", op, response.Status)
	}
	return nil, failure
}

//go:build linux

package server

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"reflect"
	"strings"

	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

// api is the control API. Each operation takes a context and then the request's arguments, and
// returns an error, after a result if it has one.
func (s *server) api() http.Handler {
	operations := map[string]any{
		"setup": s.configure, "prepare": s.prepare, "start": s.start, "last-output": s.lastOutput, "detach": s.detach,
		"pi-version": s.piVersion, "records": s.records, "add-rule": s.rules.add, "remove-rule": s.rules.remove,
		"allow-forks": s.forks.allow, "say": s.say, "build": s.build, "run": s.run, "trace": s.trace,
		"read-file": s.readFile, "read-tree": s.readTree, "write-file": s.writeFile, "remove": s.remove, "writable": s.writable,
		"sql": s.db.query, "snapshot": s.snapshot, "restore": s.restore, "forget": s.forget, "find": s.find,
		"processes": s.processes, "signal": s.signal, "kill": s.kill, "reset": s.reset, "cost": s.cost, "keep-log": s.keepLog,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.boot.Token)) != 1 {
			fail(w, http.StatusUnauthorized, errors.New("the probe refused the token"))
			return
		}
		// A request's context ends with its connection only once the body has been read.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		name := strings.TrimPrefix(r.URL.Path, "/")
		if name == "lifeline" {
			s.lifeline(w, r)
			return
		}
		operation, known := operations[name]
		if !known {
			fail(w, http.StatusNotFound, fmt.Errorf("the probe has no operation %q: it is from another version of thothcheck", name))
			return
		}
		result, err := invoke(r.Context(), reflect.ValueOf(operation), body)
		if err == nil {
			body, err = json.Marshal(result)
		}
		if err != nil {
			fail(w, http.StatusUnprocessableEntity, err)
			return
		}
		_, _ = w.Write(body)
	})
}

func invoke(ctx context.Context, operation reflect.Value, body []byte) (any, error) {
	var texts []json.RawMessage
	if err := json.Unmarshal(body, &texts); err != nil {
		return nil, err
	}
	if want := operation.Type().NumIn() - 1; len(texts) != want {
		return nil, fmt.Errorf("the probe expected %d arguments and got %d", want, len(texts))
	}
	args := []reflect.Value{reflect.ValueOf(ctx)}
	for _, text := range texts {
		arg := reflect.New(operation.Type().In(len(args)))
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(arg.Interface()); err != nil {
			return nil, err
		}
		args = append(args, arg.Elem())
	}
	results := operation.Call(args)
	err, _ := results[len(results)-1].Interface().(error)
	if len(results) == 1 {
		return nil, err
	}
	return results[0].Interface(), err
}

func fail(w http.ResponseWriter, status int, err error) {
	failure := wire.Failure{Message: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist)}
	if blamed := new(wire.Failure); errors.As(err, &blamed) {
		failure.Key = blamed.Key
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(failure)
}

package binding

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/glob"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

func (r *Runner) file(ctx context.Context, step Step) (Reply, error) {
	fill := filler{Step: step}
	name, content := fill.text("file", step.File), ""
	if step.Write != nil {
		content = fill.text("write", *step.Write)
	}
	if fill.err != nil {
		return Reply{}, fill.err
	}
	if step.Write != nil {
		reply := Reply{OK: true, Sent: "write " + name, Got: "done"}
		if err := r.Stack.Probe.WriteFile(ctx, name, []byte(content), 0); err != nil {
			reply.OK, reply.Got = false, err.Error()
		}
		return reply, nil
	}
	reply := Reply{OK: true, Sent: "read " + name}
	tree, err := r.Stack.Probe.ReadTree(ctx, name)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && step.Optional:
		reply.Got = "no such file"
		if step.Format != "jsonl" {
			reply.Body = "[]"
		}
	case err != nil:
		reply.OK, reply.Got = false, err.Error()
	case len(tree) == 1 && tree[0].Name == "":
		reply.Body = string(tree[0].Content)
		reply.Got = reply.Body
	default:
		reply.Body, reply.Got = listing(tree, step.Except)
	}
	return reply, nil
}

// listing is a folder as a JSON list of {name, content}, and its names alone.
func listing(tree []probe.File, except []string) (document, summary string) {
	files, names := []any{}, []string{}
	for _, file := range tree {
		if slices.ContainsFunc(except, func(pattern string) bool {
			return glob.Match(pattern, file.Name) || glob.Match(pattern, path.Base(file.Name))
		}) {
			continue
		}
		content := string(file.Content)
		if !utf8.ValidString(content) {
			content = base64.StdEncoding.EncodeToString(file.Content)
		}
		files, names = append(files, map[string]any{"name": file.Name, "content": content}), append(names, file.Name)
	}
	return jsonread.JSON(files), jsonread.JSON(names)
}

func (r *Runner) sql(ctx context.Context, step Step) (Reply, error) {
	var args []any
	query, err := step.Values.Escaped(step.SQL, func(_ string, value any) string {
		// Postgres converts a parameter sent as text to whatever type its place calls for.
		if value != nil {
			value = jsonread.Text(value)
		}
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	})
	if err != nil {
		return Reply{}, Blame(step.Key+".sql", "%v", err)
	}
	reply := Reply{Sent: query}
	if len(args) > 0 {
		reply.Sent += " with " + jsonread.JSON(args)
	}
	ctx, cancel := context.WithTimeout(ctx, r.Profile.Timeouts.Step.Duration)
	defer cancel()
	if rows, err := r.Stack.Probe.SQL(ctx, query, args...); err != nil {
		reply.Got = err.Error()
	} else {
		reply.OK, reply.Body = true, jsonread.JSON(append([]map[string]any{}, rows...))
		reply.Got = reply.Body
	}
	return reply, nil
}

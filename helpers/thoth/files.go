package thoth

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Path renders a path from the profile and makes it absolute in the stack.
func (a *App) Path(key, template string, with With) string {
	name := a.Render(key, template, with)
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(a.Render(key, "{{root}}", nil), name)
}

// Peek reads a file in the stack, if it is there.
func (a *App) Peek(ctx context.Context, name string) (content string, exists bool) {
	data, err := a.probe().ReadFile(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	return string(must(data, err)), true
}

// ReadFile reads a file in the stack that the profile's key says is there.
func (a *App) ReadFile(ctx context.Context, key, name string) string {
	content, exists := a.Peek(ctx, name)
	Prove(exists, key, "the stack has no file %s", name)
	return content
}

// ProveWritable shows that the stack's user can write the file, and that it is the stack's own copy.
// Since the check means to have it written, the stack is used again only after a pass.
func (a *App) ProveWritable(ctx context.Context, key, name string) {
	err := a.probe().Writable(ctx, name)
	Prove(err == nil, key, "%v", err)
	a.lease.Distrust()
}

// aboutToChange has the file put back before the next check.
func (a *App) aboutToChange(ctx context.Context, key, name string) {
	a.Record(history.Rewritten{All: true})
	err := a.lease.RestoreLater(ctx, name)
	Prove(err == nil, key, "%v", err)
}

// WriteFile changes a file of the target's, until the check ends.
func (a *App) WriteFile(ctx context.Context, key, name, content string) {
	a.aboutToChange(ctx, key, name)
	a.log(evidence.Fault, "write "+name)
	err := a.probe().WriteFile(ctx, name, []byte(content), 0)
	Prove(err == nil, key, "%v", err)
}

// RemoveFile deletes a file of the target's, until the check ends.
func (a *App) RemoveFile(ctx context.Context, key, name string) {
	a.aboutToChange(ctx, key, name)
	a.log(evidence.Fault, "delete "+name)
	err := a.probe().Remove(ctx, name)
	Prove(err == nil, key, "%v", err)
}

// Scratch writes a file of the check's own, under the stack's data folder, and returns its path.
func (a *App) Scratch(ctx context.Context, name, content string) string {
	name = a.Path("stack", "{{data}}/"+name, nil)
	raise(a.probe().WriteFile(ctx, name, []byte(content), 0))
	return name
}

// StateFile names a file by its entry in stack.state, and its path under that.
type StateFile struct{ Folder, Name string }

// StateFiles reads every file under the state folders.
func (a *App) StateFiles(ctx context.Context) map[StateFile]string {
	files := map[StateFile]string{}
	for _, template := range a.Profile.Stack.State {
		tree, err := a.probe().ReadTree(ctx, a.Path("stack.state", template, nil))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		for _, file := range must(tree, err) {
			files[StateFile{Folder: template, Name: file.Name}] = string(file.Content)
		}
	}
	return files
}

// Find tells which state files and tables hold the text.
func (a *App) Find(ctx context.Context, text string) probe.Places {
	return must(a.probe().Find(ctx, text))
}

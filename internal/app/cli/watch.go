package cli

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/app/runner"
)

const (
	watchPoll = 250 * time.Millisecond
	// namedEdits is how many of the edited files a message names.
	namedEdits = 3
)

// unwatched matches the names of installed packages, and of what tools and editors write for themselves.
var unwatched = regexp.MustCompile(
	`^(\.git|node_modules|site-packages|__pycache__|thothcheck-out|\.\w*_?cache|\.idea|\.DS_Store|\.?#.*|.*(~|\.sw.|\.log))$`)

// watch runs repro, and again after each saved edit, until it is interrupted.
func (a *App) watch(ctx context.Context, f reproFlags, arg string) (err error) {
	t, err := a.open(ctx, f.target)
	if err != nil {
		return err
	}
	t.release()
	if t.reference {
		return errors.New("--watch waits for edits to a checkout of yours, and the reference is built in; give --target a profile")
	}
	f.standing = &runner.Standing{}
	defer func() { err = errors.Join(err, f.standing.Close()) }()
	checkout, err := filepath.EvalSymlinks(t.profile.Checkout)
	if err != nil {
		return err
	}
	watched := []string{checkout, t.profile.Path()}
	if isScenarioFile(arg) {
		watched = append(watched, arg)
	}
	for first, saved := true, readStamps(watched); ; first = false {
		a.scenarios = nil // They may have been edited too.
		switch err := a.repro(ctx, f, arg); {
		case err != nil && first || ctx.Err() != nil:
			return err
		case err != nil:
			a.say("thothcheck: %v", err)
		}
		if maps.Equal(saved, readStamps(watched)) {
			a.say("\nWaiting for an edit in %s. Ctrl-C ends this.", checkout)
		}
		var edited []string
		saved, edited = awaitEdit(ctx, watched, saved)
		if ctx.Err() != nil {
			return nil
		}
		f.standing.Edited = edited
		shown := strings.ReplaceAll(strings.Join(edited[:min(len(edited), namedEdits)], ", "), checkout+"/", "")
		a.say("\n%s changed since that run began: %s", plural(len(edited), "file"), a.cleaner.Text(shown))
	}
}

// stamps tells one saved version of each file from another.
type stamps map[string][2]int64

// readStamps passes over what cannot be read, or goes meanwhile.
func readStamps(paths []string) stamps {
	found := stamps{}
	for _, top := range paths {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			if path != top && unwatched.MatchString(entry.Name()) {
				if entry.IsDir() {
					return fs.SkipDir
				}
			} else if info, err := os.Stat(path); err == nil && !info.IsDir() {
				found[path] = [2]int64{info.ModTime().UnixNano(), info.Size()}
			}
			return nil
		})
	}
	return found
}

// awaitEdit returns once the files differ from before, and have stopped changing.
func awaitEdit(ctx context.Context, paths []string, before stamps) (now stamps, edited []string) {
	for last := before; ctx.Err() == nil; last = now {
		time.Sleep(watchPoll)
		now = readStamps(paths)
		if maps.Equal(now, last) && !maps.Equal(now, before) {
			break
		}
	}
	for _, path := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now))) {
		if before[path] != now[path] {
			edited = append(edited, path)
		}
	}
	slices.Sort(edited)
	return now, slices.Compact(edited)
}

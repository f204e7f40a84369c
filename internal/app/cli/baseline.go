package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
)

const baselinesDir = "out/baselines"

// nightBaseline is the file that a night is compared with, and then replaces.
type nightBaseline struct {
	file string
	// earlier is nil on a first night.
	earlier *report.Baseline
}

// readBaseline returns nil for a file that does not exist. Any other must be a report of the checks.
func readBaseline(file string) (*report.Baseline, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file", file)
	}
	earlier, _, err := readLatest(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case earlier.Exploration != nil:
		return nil, fmt.Errorf("%s %w", file, errSearchReport)
	}
	return earlier.Baseline(), nil
}

// checksumName matches the name of a baseline that is known only by the --target that its report records.
var checksumName = regexp.MustCompile(`^\d+\.json$`)

// defaultBaseline gives a profile one file, however its path is spelled, and each shard one of its own. It takes each
// check's latest result from all of them, since a check may move to another shard.
func (a *App) defaultBaseline(target string, shard catalog.Shard) (b nightBaseline, err error) {
	target = a.canonical(target)
	stem := fmt.Sprintf("%s-%.4x", strings.TrimSuffix(filepath.Base(target), filepath.Ext(target)), sha256.Sum256([]byte(target)))
	stem = strings.ReplaceAll(stem, ":", "-")
	b.file = filepath.Join(baselinesDir, stem+".json")
	var files []string
	entries, _ := os.ReadDir(baselinesDir) // A folder that cannot be read cannot be written either, which the caller finds.
	for _, entry := range entries {
		file := filepath.Join(baselinesDir, entry.Name())
		if strings.HasPrefix(entry.Name(), stem) && filepath.Ext(file) == ".json" {
			files = append(files, file)
		} else if checksumName.MatchString(entry.Name()) && a.isBaselineOf(target, file) {
			b.file, files = file, append(files, file)
		}
	}
	if shard.Count > 0 {
		b.file = filepath.Join(baselinesDir, fmt.Sprintf("%s-%dof%d.json", stem, shard.Index, shard.Count))
	}
	for _, file := range append([]string{b.file}, files...) {
		earlier, err := readBaseline(file)
		if err != nil {
			return b, err
		}
		b.earlier = b.earlier.With(earlier)
	}
	return b, nil
}

func (a *App) isBaselineOf(target, file string) bool {
	stored, err := report.Read(file)
	if err != nil {
		a.say("A baseline is passed over: %v", err)
		return false
	}
	spelled, _ := peek(stored.Target.Flags, "target")
	return a.canonical(spelled) == target
}

// canonical is a target's one spelling. It is relative, so that baselines can move with their folder.
func (a *App) canonical(target string) string {
	if a.IsReference(target) {
		return target
	}
	here, hereErr := os.Getwd()
	relative, err := filepath.Rel(realPath(here), realPath(cmp.Or(target, defaultProfile)))
	if hereErr != nil || err != nil {
		return target
	}
	return relative
}

// realPath is the absolute path that a write to path would reach, through any links. The file need not exist.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if to, linkErr := os.Readlink(path); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
		if !filepath.IsAbs(to) {
			to = filepath.Join(realPath(filepath.Dir(path)), to)
		}
		return realPath(to)
	}
	if filepath.IsAbs(path) {
		return path
	}
	here, _ := os.Getwd()
	return filepath.Join(realPath(cmp.Or(here, "/")), path)
}

// replace makes r the baseline, in one step. A link stays a link, and the file keeps its mode.
func (b nightBaseline) replace(r report.Report) error {
	file := realPath(b.file)
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	// Another shard may have written the same file since this night began, and its results must stay.
	_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX) // Some network file systems have no locks.
	current, err := readBaseline(file)
	if err != nil {
		return err
	}
	if r.Against != nil {
		r.Against = r.Against.With(current)
	} else {
		r.Replaced = r.Replaced.With(current)
	}
	return r.Replace(file)
}

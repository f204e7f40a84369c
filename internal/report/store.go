package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// JSONFile is the record's name in an output folder.
const JSONFile = "report.json"

// AsideSuffix ends the name of a file that SetAside has moved.
const AsideSuffix = ".previous"

// The record comes last, so that a folder that has it has them all.
var files = []struct {
	name   string
	render func(*Report, io.Writer) error
	// ours tells a file that render wrote from a user's own of the same name.
	ours *regexp.Regexp
}{
	{"junit.xml", (*Report).JUnit, regexp.MustCompile(`package="thothcheck"|<testsuites></testsuites>`)},
	{"summary.md", (*Report).Markdown, regexp.MustCompile(`^## \S* thothcheck: `)},
	{"report.html", (*Report).HTML, regexp.MustCompile(`· thothcheck</title>`)},
	{JSONFile, (*Report).JSON, regexp.MustCompile(`"thothcheck"\s*:`)},
}

// JSON writes report.json.
func (r *Report) JSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*Report
		NotJudged []Omission `json:"not_judged"`
	}{r, r.Omissions()})
}

// Read opens a report.json, or the one in a folder.
func Read(path string) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the report: %w", err)
	}
	r, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func decode(text []byte) (*Report, error) {
	// The version is read alone, because a newer schema may have changed any other field's type.
	var head struct{ Schema int }
	switch err := json.Unmarshal(text, &head); {
	case errors.As(err, new(*json.SyntaxError)):
		return nil, fmt.Errorf("the report is cut off, or this is not a report.json: %w", err)
	case head.Schema < 1:
		return nil, errors.New(`not a thothcheck report: it has no "schema" number`)
	case head.Schema > Schema:
		return nil, fmt.Errorf("the report has schema %d and this thothcheck reads up to %d: use a newer thothcheck", head.Schema, Schema)
	}
	r := new(Report)
	if err := cmp.Or(json.Unmarshal(text, r), r.validate()); err != nil {
		return nil, fmt.Errorf("the report is damaged: %w", err)
	}
	return r, nil
}

func (r *Report) validate() error {
	switch {
	case !slices.Contains([]verdict.Verdict{verdict.Accept, verdict.Reject, verdict.Unsure}, r.Verdict):
		return fmt.Errorf("%q is not a verdict", r.Verdict)
	case len(r.Findings) == 0:
		return errors.New("it has no findings")
	case r.Shard.Index > r.Shard.Count || r.Shard.Count != 0 && r.Shard.Index < 1:
		return fmt.Errorf("%s is not a shard", r.Shard)
	}
	seen := map[string]bool{}
	for _, finding := range r.Findings {
		if !finding.Status.Known() {
			return fmt.Errorf("finding %q has the unknown status %q", finding.ID, finding.Status)
		}
		for _, check := range finding.Checks {
			if !check.Status.Known() {
				return fmt.Errorf("check %q has the unknown status %q", check.ID, check.Status)
			}
			if seen[check.ID] {
				return fmt.Errorf("check %q is listed twice", check.ID)
			}
			seen[check.ID] = true
		}
	}
	return nil
}

// Write puts every format in dir. No file appears until all of them are rendered, and none in part.
func (r *Report) Write(dir string) error {
	texts := make([]bytes.Buffer, len(files))
	for i, format := range files {
		if err := format.render(r, &texts[i]); err != nil {
			return fmt.Errorf("writing %s: %w", format.name, err)
		}
	}
	err := os.MkdirAll(dir, 0o755)
	for i := 0; err == nil && i < len(files); i++ {
		err = replace(filepath.Join(dir, files[i].name), texts[i].Bytes())
	}
	return err
}

// Replace writes the record alone to a file.
func (r *Report) Replace(file string) error {
	var text bytes.Buffer
	if err := r.JSON(&text); err != nil {
		return err
	}
	return replace(file, text.Bytes())
}

// replace writes a file in one step. One that is there keeps its mode.
func replace(path string, text []byte) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", filepath.Base(path), err)
	}
	return os.Rename(draft.Name(), path)
}

// SetAside renames the reports in dir, so that whatever happens next, none is taken for a new one.
// It refuses a folder in which the reports would take the place of other files.
func SetAside(dir string) error {
	for _, format := range files {
		path := filepath.Join(dir, format.name)
		if content, _ := os.ReadFile(path); len(content) > 0 && !format.ours.Match(content) {
			return fmt.Errorf("%s is no report of thothcheck's, and would be overwritten; move it, or choose another --out", path)
		}
	}
	for _, format := range slices.Backward(files) {
		path := filepath.Join(dir, format.name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if err := os.Rename(path, path+AsideSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("setting the earlier report aside: %w", err)
		}
	}
	return nil
}

// DropAside removes what SetAside kept, once new reports have taken its place.
func DropAside(dir string) {
	for _, format := range files {
		_ = os.Remove(filepath.Join(dir, format.name+AsideSuffix))
	}
}

package bind

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// Summary says what the checkout did and did not have.
type Summary struct {
	Found, Missing []string
}

// Init drafts a profile for the checkout at path, which must not exist yet.
func Init(path, checkoutDir string) (Summary, error) {
	if info, err := os.Stat(checkoutDir); err != nil || !info.IsDir() {
		return Summary{}, fmt.Errorf("%s is not a folder; give the top folder of a ThothII checkout", checkoutDir)
	}
	source, err := survey(checkoutDir)
	if err != nil {
		return Summary{}, fmt.Errorf("reading %s: %w", checkoutDir, err)
	}
	d := &draft{source: source}
	tree, err := yamlfile.Parse("thothii", profile.Base())
	if err == nil {
		err = yamlfile.Decode(tree, &d.base)
	}
	if err != nil {
		return Summary{}, err
	}
	location, err := locate(path, checkoutDir)
	if err != nil {
		return Summary{}, err
	}
	d.write(location)

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return Summary{}, fmt.Errorf("%s already exists, and init never overwrites; move it away first", path)
	} else if err != nil {
		return Summary{}, err
	}
	_, err = file.WriteString(withoutEmptySections(d.text.String()))
	if err = errors.Join(err, file.Close()); err != nil {
		return Summary{}, errors.Join(err, os.Remove(path))
	}
	return d.Summary, nil
}

// withoutEmptySections makes a comment of each section that holds only comments. It would be null, and remove the base's.
func withoutEmptySections(text string) string {
	for _, name := range []string{"operations", "workflow"} {
		text = regexp.MustCompile(`\n`+name+`:((?:\n *(?:#.*)?)*(?:\n[a-z]|\z))`).ReplaceAllString(text, "\n# "+name+":$1")
	}
	return text
}

// locate spells the checkout's place as the profile will read it: relative to the profile's folder,
// unless it was given as an absolute path.
func locate(path, checkoutDir string) (string, error) {
	if filepath.IsAbs(checkoutDir) {
		return filepath.Clean(checkoutDir), nil
	}
	from, errFrom := filepath.Abs(filepath.Dir(path))
	to, errTo := filepath.Abs(checkoutDir)
	if err := errors.Join(errFrom, errTo); err != nil {
		return "", err
	}
	return filepath.Rel(from, to)
}

// draft is a profile being written.
type draft struct {
	Summary
	source checkout
	base   profile.Profile
	text   strings.Builder
}

// line adds a line. The checkout's text goes in only through scalar or remark.
func (d *draft) line(format string, args ...any) {
	fmt.Fprintf(&d.text, format+"\n", args...)
}

func (d *draft) found(format string, args ...any) {
	d.Found = append(d.Found, fmt.Sprintf(format, args...))
}

// todo marks, in the file and in the summary, something that was looked for in vain.
func (d *draft) todo(indent, what, advice string) {
	d.Missing = append(d.Missing, what)
	d.line("%s# TODO not found: %s.", indent, remark(what))
	d.line("%s# %s", indent, remark(advice))
}

var plainScalar = regexp.MustCompile(`^[A-Za-z./][\w./{} -]*[\w./}]$`)

// scalar spells text as a YAML value in which a profile will see no variable.
func scalar(text string) string {
	if text == "." || plainScalar.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return quoted(text)
}

func quoted(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }

func flowList(words []string) string {
	var spelt []string
	for _, word := range words {
		spelt = append(spelt, quoted(word))
	}
	return "[" + strings.Join(spelt, ", ") + "]"
}

// remark keeps text on its comment's line.
func remark(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

// list adds words to a comment, a few to a line.
func (d *draft) list(indent string, words []string) {
	row := ""
	for i, word := range words {
		if row += " " + word; i < len(words)-1 {
			row += ","
		}
		if len(row) > 70 || i == len(words)-1 {
			d.line("%s#  %s", indent, remark(row))
			row = ""
		}
	}
}

package bind

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// Summary says what the checkout did and did not have.
type Summary struct {
	Found, Missing []string
}

// draft is what the template draws on. Its exported methods each find one thing in the checkout.
type draft struct {
	checkout
	// Location is the checkout's place, as the profile gives it.
	Location string
	Base     profile.Profile
	Compose  composeFile
}

//go:embed init.yaml.tmpl
var draftTemplate string

// noOperations matches that section if it holds only comments. It would be null, and remove the base's.
var noOperations = regexp.MustCompile(`\n(operations:(\n *(#.*)?)*(\n[a-z]|\z))`)

// Init drafts a profile for the checkout at path, which must not exist yet.
func Init(path, checkoutDir string) (summary Summary, err error) {
	if info, err := os.Stat(checkoutDir); err != nil || !info.IsDir() {
		return summary, fmt.Errorf("%s is not a folder; give the top folder of a ThothII checkout", checkoutDir)
	}
	d := draft{Location: filepath.Clean(checkoutDir)}
	if d.checkout, err = survey(checkoutDir); err != nil {
		return summary, fmt.Errorf("reading %s: %w", checkoutDir, err)
	}
	d.Compose = d.composeFile()
	if folder, err := filepath.Abs(filepath.Dir(path)); err == nil && !filepath.IsAbs(checkoutDir) {
		d.Location, _ = filepath.Rel(folder, d.dir) // Both are absolute.
	}
	base, err := yamlfile.Parse("thothii", profile.Base())
	if err != nil {
		return summary, err
	}
	var text strings.Builder
	layout := template.Must(template.New("init").Delims("<<", ">>").Funcs(summary.templateFuncs()).Parse(draftTemplate))
	if err := errors.Join(yamlfile.Decode(base, &d.Base), layout.Execute(&text, d)); err != nil {
		return summary, err
	}

	if err := create(path, []byte(noOperations.ReplaceAllString(text.String(), "\n# $1"))); err != nil {
		return summary, err
	}
	// A journey that is there already is the user's own, and the new profile names it.
	if err := create(filepath.Join(filepath.Dir(path), JourneyFile), scenario.Journey); err != nil && !errors.Is(err, fs.ErrExist) {
		return summary, errors.Join(err, os.Remove(path))
	}
	return summary, nil
}

// JourneyFile is where, beside the profile, Init writes the journey scenario.
const JourneyFile = "thothcheck-journey.yaml"

func create(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and init never overwrites; move it away first (%w)", path, fs.ErrExist)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// templateFuncs are the only ways in which the checkout's text goes into a draft.
func (s *Summary) templateFuncs() template.FuncMap {
	return template.FuncMap{
		"scalar": scalar, "remark": remark, "words": wrapped,
		"list": func(words []string) string { return "[" + strings.Join(mapped(words, quoted), ", ") + "]" },
		"found": func(what ...any) string {
			s.Found = append(s.Found, fmt.Sprint(what...))
			return ""
		},
		"missing": func(what ...any) string {
			s.Missing = append(s.Missing, fmt.Sprint(what...))
			return "TODO not found: " + remark(fmt.Sprint(what...)) + "."
		},
	}
}

// scalar spells text as a YAML value in which a profile will see no variable.
func scalar(text string) string {
	if matches(`^\.$|^[a-z./][\w./{} -]*[\w./}]$`, text) && !strings.EqualFold(text, "null") {
		return text
	}
	return quoted(text)
}

func quoted(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }

var unprintable = regexp.MustCompile(`[\pC\p{Zl}\p{Zp}\x{FFFD}]`)

// remark keeps text on its comment's line.
func remark(text string) string { return unprintable.ReplaceAllString(text, "?") }

var fullLine = regexp.MustCompile(`(.{70,}?,) `)

// wrapped is a comment that lists the words, a few to a line.
func wrapped(indent string, words []string) string {
	return indent + "#   " + fullLine.ReplaceAllString(remark(strings.Join(words, ", ")), "$1\n"+indent+"#   ")
}

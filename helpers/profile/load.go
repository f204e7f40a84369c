package profile

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

const (
	baseName = "thothii"
	baseFile = "(built-in thothii)"
)

var (
	//go:embed thothii.yaml
	base []byte
	//go:embed profile.schema.json
	schema []byte
)

// Base is the text of the built-in profile that "extends: thothii" names.
func Base() []byte { return slices.Clone(base) }

// Schema is the JSON Schema of a profile, for editors.
func Schema() []byte { return slices.Clone(schema) }

// Duration is a length of time, written like 10s or 2m.
type Duration struct{ time.Duration }

// longestDuration is as good as for ever, and leaves room to multiply and add limits without overflow.
const longestDuration = 365 * 24 * time.Hour

// UnmarshalText refuses a bare number, whose unit would be a guess. More than a year counts as a year.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration <= 0 {
		return fmt.Errorf("%q is not a length of time such as 10s or 2m, above zero and under 290 years", text)
	}
	d.Duration = min(d.Duration, longestDuration)
	return nil
}

type source struct {
	path string
	tree *yaml.Node
	hash string
	uses []use
	copy Copy
}

// Load reads a profile and those that it extends. Every error names a file and a line.
func Load(path string) (*Profile, error) {
	own, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return FromTree(path, own)
}

// FromTree is Load for a document that need not have been saved at path yet.
func FromTree(path string, own *yaml.Node) (*Profile, error) {
	tree, err := extend(own, path, nil)
	if err != nil {
		return nil, err
	}
	p := &Profile{Stack: Stack{CutNetwork: true}, source: source{path: path, tree: tree, uses: usesIn(tree)}}
	if p.source.hash, err = hash(tree); err != nil {
		return nil, err
	}
	for _, value := range scalarsIn(tree, "") {
		if err := value.resolve(); err != nil {
			return nil, err
		}
	}
	if err := yamlfile.Decode(tree, p); err != nil {
		return nil, err
	}
	if err := p.fillDefaults(); err != nil {
		return nil, err
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	return p, nil
}

// Path is the file that the profile was loaded from.
func (p *Profile) Path() string { return p.source.path }

// Hash identifies the profile's content, whatever its layout, its secrets and the checkout's place.
func (p *Profile) Hash() string { return p.source.hash }

// Where is the "file:line" of a key such as operations.resume.steps.0, or of the nearest key above it.
func (p *Profile) Where(key string) string {
	if node, _ := p.find(key); node != nil {
		return yamlfile.Origin(node)
	}
	return p.source.path
}

// Inherited reports whether the key's line is the built-in base's.
func (p *Profile) Inherited(key string) bool {
	node, _ := p.find(key)
	return node != nil && yamlfile.File(node) == baseFile
}

// find returns the deepest node on the way to the key, and whether it is the key's own.
func (p *Profile) find(key string) (found *yaml.Node, exact bool) {
	node := p.source.tree
	for part := range strings.SplitSeq(key, ".") {
		index, err := strconv.Atoi(part)
		switch {
		case node == nil:
			return nil, false
		case node.Kind == yaml.SequenceNode && err == nil && index < len(node.Content):
			found, node = node.Content[index], node.Content[index]
		case yamlfile.Index(node, part) >= 0:
			index = yamlfile.Index(node, part)
			found, node = node.Content[index], node.Content[index+1]
		default:
			return found, false
		}
	}
	return found, true
}

func hash(tree *yaml.Node) (string, error) {
	var content map[string]any
	if err := tree.Decode(&content); err != nil {
		return "", yamlfile.Errorf(tree, "%v", err)
	}
	delete(content, "checkout")
	delete(content, "extends")
	delete(content, "fixes")
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(jsonread.JSON(content)))), nil
}

func (p *Profile) fillDefaults() (err error) {
	if p.Checkout == "" {
		if p.Checkout, err = filepath.Abs(filepath.Dir(p.source.path)); err != nil {
			return err
		}
	}
	if info, err := os.Stat(p.Checkout); err != nil || !info.IsDir() {
		return p.invalid("checkout", "%s is not a folder", p.Checkout)
	}
	p.expandHome()
	p.Version = cmp.Or(p.Version, 1)
	p.Name = cmp.Or(p.Name, filepath.Base(p.Checkout))
	if len(p.Stack.State) == 0 {
		p.Stack.State = []string{"{{data}}"}
	}
	p.Configure.Model = cmp.Or(p.Configure.Model, "set_model")
	p.Configure.Thinking = cmp.Or(p.Configure.Thinking, "set_thinking_level")
	p.Configure.Fault = cmp.Or(p.Configure.Fault, "refuse")
	p.Replay.Path = cmp.Or(p.Replay.Path, "/")
	p.Reopen.From = cmp.Or(p.Reopen.From, "F7")
	p.Reopen.To = cmp.Or(p.Reopen.To, "F4")
	t := &p.Timeouts
	for limit, seconds := range map[*Duration]time.Duration{
		&t.Ping: 10, &t.Default: 60, &t.Preview: 120, &t.Search: 120, &t.Configure: 60,
		&t.Grace: 5, &t.Settle: 15, &t.Step: 60, &t.Start: 60,
	} {
		limit.Duration = cmp.Or(limit.Duration, seconds*time.Second)
	}
	t.Ollama.Duration = cmp.Or(t.Ollama.Duration, t.Longest())
	return nil
}

// expandHome reads ~ in the paths on this machine. The probe reads it in those that are inside the stack.
func (p *Profile) expandHome() {
	p.Lint.Ruff = home.Expand(p.Lint.Ruff)
	for i, word := range p.Lint.PreCommit {
		p.Lint.PreCommit[i] = home.Expand(word)
	}
	relativeTo := func(dir string, path *string) {
		if relative, err := filepath.Rel(dir, home.Expand(*path)); home.Starts(*path) && err == nil {
			*path = relative
		}
	}
	relativeTo(p.Checkout, &p.Stack.Dockerfile)
	relativeTo(p.Checkout, &p.Stack.BuildContext)
	for name, service := range p.Services {
		relativeTo(p.Checkout, &service.Dockerfile)
		relativeTo(p.Checkout, &service.BuildContext)
		p.Services[name] = service
	}
	relativeTo(p.Checkout, &p.Lint.Dir)
	relativeTo(filepath.Join(p.Checkout, p.Lint.Dir), &p.Lint.Tests)
	for i := range p.Docs.Files {
		relativeTo(p.Checkout, &p.Docs.Files[i])
	}
}

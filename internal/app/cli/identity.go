package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/platform/digest"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/scenario"
)

// maxNamedEntries is how many entries at the top of a checkout get a digest each, so that a merge can name them.
const maxNamedEntries = 200

// identify says what a shard really ran, so that a merge can refuse shards of different builds.
func (t *target) identify(ctx context.Context, outcome runner.Outcome) (map[string]string, error) {
	p := t.profile
	identity := map[string]string{"timeouts": hashOf(p.Timeouts)}
	if t.reference {
		return identity, nil // Its name and thothcheck's version say the rest.
	}
	for name, value := range p.Settings() {
		identity["${"+name+"}"] = digest.Secret(portable(value, p.Checkout), p.Hash()+name)
	}
	for name, id := range outcome.NamedImages {
		identity["the image of "+name] = id
	}
	buildsService := false
	for name, service := range p.Services {
		if service.Dockerfile != "" && outcome.Driver != "" {
			identity["the Dockerfile of "+name], buildsService = digest.File(filepath.Join(p.Checkout, service.Dockerfile)), true
		}
	}
	if outcome.Driver == "" || outcome.Driver == "docker" && p.Stack.Image != "" && !buildsService {
		return identity, nil
	}

	if outcome.Driver == "local" {
		identity["the files that stack.command names"] = hashOf(commandFiles(p))
	} else if p.Stack.Dockerfile != "" {
		// It counts even when .dockerignore lists it.
		identity["the Dockerfile"] = digest.File(filepath.Join(p.Checkout, p.Stack.Dockerfile))
	}
	// What the backend's build ignores may go into a service's. Its patterns are relative to its context.
	skip, err := notPartOfBuild(ctx, p, outcome.Driver == "docker" && !buildsService && p.Stack.BuildContext == "")
	if err != nil {
		return nil, err
	}
	entries, err := digest.Tree(ctx, p.Checkout, skip)
	if len(entries) > maxNamedEntries {
		entries = map[string]string{"files": hashOf(entries)}
	}
	for name, sum := range entries {
		identity["the checkout's "+name] = sum
	}
	return identity, err
}

func hashOf(value any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, value)))
}

// portable takes this machine out of a variable's value. A file outside the checkout stands for its content.
func portable(value, checkout string) string {
	if absolute, err := filepath.Abs(value); err == nil && absolute == checkout {
		return "CHECKOUT"
	}
	if isOutsideFile(value, checkout) {
		return digest.File(value)
	}
	value = strings.ReplaceAll(value, checkout+"/", "CHECKOUT/")
	if home, err := os.UserHomeDir(); err == nil {
		value = strings.ReplaceAll(value, home+"/", "~/")
	}
	return value
}

func isOutsideFile(name, checkout string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && filepath.IsAbs(name) && !strings.HasPrefix(name, checkout+"/")
}

// commandFiles digests the files outside the checkout that start the backend.
func commandFiles(p *profile.Profile) (digests []string) {
	for _, template := range p.Stack.Command {
		// A word that needs the stack's own values names no file outside it.
		if word, err := (profile.Values{}).Text(template); err == nil && isOutsideFile(word, p.Checkout) {
			digests = append(digests, digest.File(word))
		}
	}
	return digests
}

// byproduct matches the names of what differs between honest copies of one build: installed dependencies, which
// their lock files stand for, caches, logs, editors' files and thothcheck's reports.
var byproduct = regexp.MustCompile(`^(node_modules|\.?venv|__pycache__|\.cache|\.\w+_cache|\.tox|\.?coverage|` +
	`\.idea|\.vscode|\.DS_Store|.*\.(egg-info|pyc|log|tsbuildinfo|swp)|` +
	`(report\.json|report\.html|summary\.md|junit\.xml)(\.previous)?|\.(report|summary|junit)\.\w+-\d+|\.trial-\d+)$`)

// notPartOfBuild leaves out byproducts, the profile, which has a hash of its own, and what never reaches the stack.
func notPartOfBuild(ctx context.Context, p *profile.Profile, dockerignore bool) (digest.Skip, error) {
	found, findErr := hide.Find(ctx, p.Checkout, p.Stack.Hide)
	root, err := filepath.EvalSymlinks(p.Checkout)
	if err := errors.Join(findErr, err); err != nil {
		return nil, err
	}
	hidden := map[string]bool{}
	for _, file := range found.Hidden {
		hidden[strings.TrimPrefix(file, root+"/")] = true
	}
	ignoreFile := ""
	if dockerignore {
		ignoreFile = engine.IgnoreFile(p.Checkout, p.Stack.Dockerfile)
	}
	isIgnored, err := engine.Ignores(ignoreFile)
	own, _ := filepath.Abs(p.Path())
	own, _ = filepath.Rel(p.Checkout, own)
	return func(name string, isDir bool) bool {
		return name == own || byproduct.MatchString(path.Base(name)) || hidden[name] || name == baselinesDir ||
			isFinding(p.Checkout, name) || isIgnored(name, isDir) || isDir && isVirtualenv(filepath.Join(p.Checkout, name))
	}, err
}

// isFinding reports whether a search has saved the file. Each shard saves others.
func isFinding(checkout, name string) bool {
	if path.Base(path.Dir(name)) != scenariosDir || !isScenarioFile(name) {
		return false
	}
	saved, err := scenario.Read(filepath.Join(checkout, name))
	return err == nil && strings.Contains(saved.About, explore.FoundBy)
}

func isVirtualenv(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil
}

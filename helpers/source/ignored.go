package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/git"
)

var globCharacter = regexp.MustCompile(`[\\*?\[ ]`)

// copyIgnores makes ruff skip in the copy what it skips in the checkout. It obeys .gitignore only in a repository.
func (p *Project) copyIgnores(ctx context.Context, checkout string) error {
	if !inRepository(checkout) {
		return nil
	}
	// This list covers the rules that the copy lacks: those of the folders above, of .git and of the user.
	// Where git will not read the repository, the copied .gitignore files still hold.
	p.ignored, _ = git.Run(ctx, checkout, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	var patterns strings.Builder
	for name := range strings.SplitSeq(p.ignored, "\x00") {
		if name != "" && name != "./" {
			patterns.WriteString("/" + globCharacter.ReplaceAllString(name, `\$0`) + "\n")
		}
	}
	info := filepath.Join(p.top, ".git", "info")
	return errors.Join(os.MkdirAll(info, 0o755), os.WriteFile(filepath.Join(info, "exclude"), []byte(patterns.String()), 0o644))
}

func inRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil || dir != filepath.Dir(dir) && inRepository(filepath.Dir(dir))
}

// isIgnored says whether git ignores a file of the Python project. A tracked file never is, whatever matches it.
func (p *Project) isIgnored(name string) bool {
	name = filepath.Join(p.app.Profile.Lint.Dir, name)
	for ignored := range strings.SplitSeq(p.ignored, "\x00") {
		if name == ignored || strings.HasSuffix(ignored, "/") && strings.HasPrefix(name, ignored) {
			return true
		}
	}
	return false
}

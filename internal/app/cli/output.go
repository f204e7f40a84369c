package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/thothcheck/thothcheck/internal/report"
)

// watchedOutput remembers the first write that failed, so that a command can finish its work and still not exit 0.
type watchedOutput struct {
	io.Writer
	err error
}

func (w *watchedOutput) Write(text []byte) (int, error) {
	n, err := w.Writer.Write(text)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// say writes a line about the command's own work, with secrets hidden.
func (a *App) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Stderr, a.cleaner.Text(fmt.Sprintf(format, args...)))
}

// print writes a line of the command's result.
func (a *App) print(format string, args ...any) {
	_, _ = fmt.Fprintln(a.Stdout, a.cleaner.Text(fmt.Sprintf(format, args...)))
}

// printVerbatim writes a path or a command that holds only the user's words and ours. Hiding a secret that
// happens to be spelt like a part of it would only make it useless.
func (a *App) printVerbatim(line string) {
	_, _ = fmt.Fprintln(a.Stdout, report.Defuse(line))
}

// program is the name to give this command in one that is printed. A team's own build has another name, and other checks.
func program() string {
	if name := filepath.Base(os.Args[0]); !strings.HasSuffix(name, ".test") {
		return name
	}
	return "thothcheck"
}

// terminalWidth is 0 when w is not a terminal that can move its cursor.
func terminalWidth(w io.Writer) int {
	if watched, ok := w.(*watchedOutput); ok {
		w = watched.Writer
	}
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

func terminal(w io.Writer) report.Terminal {
	return report.Terminal{Out: w, Colour: terminalWidth(w) > 0 && os.Getenv("NO_COLOR") == ""}
}

package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// progress shows a run as it goes: a line for each result and, on a terminal, a last line that says
// what is happening now. A result's texts wait for the summary.
type progress struct {
	app         *App
	total, done int
	// narrate gives each step a line of its own.
	narrate bool
	// width is the terminal's, or 0 when there is none.
	width   int
	showing bool
	check   string
	notes   []string
	// left is the latest estimate of the time left, in words.
	left string
	// decides says whether a check decides the verdict.
	decides func(check string) bool
}

func (p *progress) show(event runner.Event) {
	p.app.cleaner.Hide(event.Secrets...)
	switch {
	case event.Result != nil:
		p.left = timeLeft(event.Left)
		p.result(*event.Result)
	case event.Note != "":
		p.erase()
		if !strings.HasPrefix(event.Note, " ") { // The progress of a build is not for the report.
			p.notes = append(p.notes, event.Note)
		}
		p.app.say("%s", event.Note)
	case event.Output != "":
		p.app.say("    %s", event.Output)
	case event.Paused != nil:
		p.app.say("    Paused before this step.\n      %s\n    Press Enter to run it, or c and Enter to run the rest of the check.",
			strings.Join(event.Paused, "\n      "))
	case event.Step != "" && p.narrate:
		if event.Check != p.check {
			p.check = event.Check
			p.app.say("\n%s", event.Check)
		}
		p.app.say("  - %s", event.Step)
	case event.Step != "" && p.width > 0:
		p.erase()
		line := []rune(strings.Join(strings.Fields(p.app.cleaner.Text(p.left+" "+event.Check+": "+event.Step)), " "))
		_, _ = fmt.Fprint(p.app.Stderr, terminal(p.app.Stderr).Paint("dim", string(line[:min(len(line), p.width-1)])))
		p.showing = true
	}
}

func (p *progress) result(result verdict.Result) {
	p.erase()
	p.done++
	paint := terminal(p.app.Stderr).Paint
	if result.Status == verdict.Fail && !p.decides(result.Check) {
		result.Status = report.Open
	}
	_, _ = fmt.Fprintf(p.app.Stderr, "[%*d/%d] %s %s %s\n", len(fmt.Sprint(p.total)), p.done, p.total,
		paint(string(result.Status), fmt.Sprintf("%-12s", result.Status)), paint("", result.Check),
		paint("dim", strings.TrimSpace(fmt.Sprintf("(%s, %.1fs) %s", result.Storage, result.Seconds, p.left))))
}

// timeLeft rounds an estimate up, so that it does not look more exact than it is.
func timeLeft(left time.Duration) string {
	switch {
	case left <= 0:
		return ""
	case left <= 90*time.Second:
		return fmt.Sprintf("[about %.0f s left]", 10*math.Ceil(left.Seconds()/10))
	}
	return fmt.Sprintf("[about %.0f min left]", math.Ceil(left.Minutes()))
}

func (p *progress) erase() {
	if p.showing {
		_, _ = fmt.Fprint(p.app.Stderr, "\r\x1b[K")
		p.showing = false
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

package promise

import (
	"fmt"
	"regexp"
)

// particulars matches the words of an error that may differ from one crash to the next: those with a digit or a slash.
var particulars = regexp.MustCompile(`\S*[\d/]\S*`)

func when(broken bool, format string, args ...any) string {
	if !broken {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

var ownership = []Rule{
	spotted("stays-up", "the backend exits only when it is told to", func(h History) (string, string) {
		for _, e := range h.Exits {
			if e.Exited && !e.Told {
				return "the backend exited, and nothing had told it to" + when(e.Said != "", "; it printed %q", e.Said), particulars.ReplaceAllString(e.Said, "")
			}
		}
		return "", ""
	}),
	rule("exits-when-told", "on SIGTERM the backend exits, and its Pis with it", func(h History) string {
		return first(h.Exits, func(e Exit) string {
			if e.Told && !e.Exited {
				return "the backend was still running long after SIGTERM"
			}
			return when(e.Told && e.Pis > 0, "the backend exited on SIGTERM, and left a Pi running")
		})
	}),
	rule("one-pi", "a session has at most one Pi", func(h History) string {
		return first(h.Counts, func(c Count) string { return when(c.Pis > 1, "session %s has %d Pis", c.Session, c.Pis) })
	}),
	rule("no-orphan", "a deleted session has no Pi", func(h History) string {
		return first(h.Counts, func(c Count) string {
			return when(c.Deleted && c.Pis > 0, "session %s was deleted, and its Pi lives on", c.Session)
		})
	}),
}

var progress = []Rule{
	rule("request-answered", "every request is answered", func(h History) string {
		return first(h.Requests, func(r Request) string { return when(r.Answered == 0, "%s was never answered", r.Action) })
	}),
	rule("run-advances", "an agent that was started runs, and its run can end", func(h History) string {
		return first(h.Runs, func(r Run) string {
			if r.Fate == NeverBegan {
				return fmt.Sprintf("a start of session %s was acknowledged, and no agent ever asked the model", r.Session)
			}
			return when(r.Fate == Stuck, "the Pi of session %s is alive, and neither asks the model, asks the reviewer nor ends its run", r.Session)
		})
	}),
	rule("end-seen", "a connected client is told that a run has ended", func(h History) string {
		return first(h.Runs, func(r Run) string {
			return when(r.Fate == Ended && !r.SawEnd && !r.StreamClosed, "the run of session %s ended, and a connected client was never told", r.Session)
		})
	}),
	rule("death-seen", "when Pi dies in a run, a connected client gets some sign of it", func(h History) string {
		return first(h.Runs, func(r Run) string {
			return when(r.Fate == Died && !r.SawEvent && !r.StreamClosed && !r.Respawned,
				"the Pi of session %s died; client %s got no event, its stream stayed open, and no Pi took over", r.Session, r.Client)
		})
	}),
	rule("dialog-answerable", "a new client can see and answer a dialog that waits", func(h History) string {
		return first(h.Dialogs, func(d Dialog) string {
			if d.Waiting && !d.Shown {
				return fmt.Sprintf("session %s waits at a dialog that a new client is not shown", d.Session)
			}
			return when(d.Waiting, "session %s waits at a dialog that no answer reaches", d.Session)
		})
	}),
}

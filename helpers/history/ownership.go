package history

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
)

// crashLine matches the line in which Go, Node or Python names what has ended a program.
var crashLine = regexp.MustCompile(`^(panic: |fatal error: |[\w.]*(Error|Exception)( \[\w+\])?: )`)

// StaysUp is exercised by each start of the backend.
var StaysUp = Rule{"ownership/stays-up", "the backend exits only when it is told to", func(log Log) (cases []Case) {
	told, said := false, ""
	var crash *Case
	for _, fact := range log {
		switch fact := fact.(type) {
		case BackendStart:
			cases, told, said, crash = append(cases, Case{}), false, "", nil
		case Disturbance:
			told = told || fact.StopsBackend
		case BackendStop:
			if !told {
				cases = append(cases, Case{})
				crash = &cases[len(cases)-1]
			}
		case Output:
			if fact.Service == backend && crashLine.MatchString(fact.Line) {
				said = fact.Line
			}
		}
		// Its last output may reach the history a moment after its end.
		if crash != nil {
			*crash = crashed(said)
		}
	}
	return cases
}}

func crashed(said string) Case {
	const violation = "the backend exited, and nothing had told it to"
	if said == "" {
		return Case{Violation: violation}
	}
	return Case{Violation: fmt.Sprintf("%s; it printed %.200q", violation, said), Spot: Masked(said)}
}

// ExitsWhenTold is exercised by SIGTERM.
var ExitsWhenTold = Rule{"ownership/exits-when-told", "on SIGTERM the backend exits, and its Pis with it",
	each(func(_ Log, t Terminated) []Case {
		if !t.Exited {
			return brokenIf(true, "the backend was still running long after SIGTERM")
		}
		return brokenIf(t.Pis > 0, "the backend exited on SIGTERM, and left a Pi running")
	})}

// OnePi is guard G1's too. A spare Pi is no session's.
var OnePi = eventually("ownership/one-pi", "a session has at most one Pi", func(log Log, d Deadline) []Case {
	count := len(log.Living(d.Session))
	if count == 0 {
		return nil
	}
	return brokenIf(count > 1, "session %s has %d Pis", d.Session, count)
})

// NoOrphan is exercised by a delete.
var NoOrphan = eventually("ownership/no-orphan", "a deleted session has no Pi", func(log Log, d Deadline) []Case {
	if !log.Standing(d.Session).Deleted {
		return nil
	}
	return brokenIf(len(log.Living(d.Session)) > 0, "session %s was deleted, and its Pi lives on", d.Session)
})

// FailedStartEndsPi is the first rule of finding 4.1. The Pis of a start are the session's, and those that met the fault.
var FailedStartEndsPi = eventually("4.1/failed-start-ends-pi", "a start that fails is answered, and leaves no Pi",
	func(log Log, d Deadline) []Case {
		start, sent := log.lastExchange(d.Session, Starts...)
		metFault := func(a Agent) bool { return Has(log, func(f Fault) bool { return f.PID == a.Pi }) }
		if !sent || !slices.ContainsFunc(log.Agents(), metFault) {
			return nil
		}
		left := slices.ContainsFunc(log.Agents(), func(a Agent) bool { return a.Alive() && (a.Session == d.Session || metFault(a)) })
		if left {
			return brokenIf(true, "Pi is still alive %s later", d.After)
		}
		return brokenIf(start.Answered == 0, "the start was still unanswered %s later", d.After)
	})

// NextStartWorks is the second rule of finding 4.1.
var NextStartWorks = eventually("4.1/next-start-works", "once the fault is lifted, the session's next start gives it a Pi",
	func(log Log, d Deadline) []Case {
		start, sent := log.lastExchange(d.Session, Starts...)
		_, lifted := Last[Lifted](log, nil)
		if !sent || lifted < 0 || start.Sent < lifted {
			return nil
		}
		if !start.OK {
			return brokenIf(true, "%s", start.Told)
		}
		started := slices.ContainsFunc(append(log.Living(d.Session), log.Living("")...), func(a Agent) bool { return a.Tasked > lifted })
		return brokenIf(!started, "no Pi was started: %s", start.Told)
	})

// FinishedNeverResumes is the rule of finding 4.4. A session is finished if its status last read so.
var FinishedNeverResumes = eventually("4.4/finished-never-resumes", "resume answers 409 for a finished session, and starts no Pi",
	func(log Log, d Deadline) []Case {
		resume, sent := log.lastExchange(d.Session, op.Resume)
		status, _ := log[:resume.Sent].lastExchange(d.Session, op.Status)
		if !sent || status.Read["finalized"] != true && status.Read["archived"] != true {
			return nil
		}
		const conflict = 409
		if resume.Status != conflict {
			return brokenIf(true, "%s", resume.Told)
		}
		return brokenIf(len(log.GivenSince(d.Session, status.Answered)) > 0, "Pi was started before the 409")
	})

// GivenSince lists the Pis, dead or alive, that have become the session's since that place in the history.
func (l Log) GivenSince(session string, at int) []Agent {
	earlier := l[:at].Agents()
	return slices.DeleteFunc(l.Agents(), func(a Agent) bool {
		return a.Session != session ||
			slices.ContainsFunc(earlier, func(was Agent) bool { return was.Started == a.Started && was.Session == session })
	})
}

package history

import (
	"regexp"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/op"
)

// RequestAnswered is exercised by every request.
var RequestAnswered = eventually("progress/request-answered", "every request is answered", func(log Log, _ Deadline) []Case {
	for _, x := range log.Unanswered() {
		return brokenIf(true, "%s was never answered", x.Op)
	}
	return make([]Case, len(log.Exchanges()))
})

// RunAdvances is exercised by an open session that has a Pi, or was last started with no fault in force.
var RunAdvances = eventually("progress/run-advances", "an agent that was started runs, and its run can end",
	func(log Log, d Deadline) []Case {
		agent := log.Agent(d.Session)
		start, sent := log.lastExchange(d.Session, op.StartSession, op.StartRuntime, op.Resume)
		switch {
		case !log.Standing(d.Session).Open():
			return nil
		case agent.Ran():
			return brokenIf(!agent.AtRest(),
				"the Pi of session %s is alive, and neither asks the model, asks the reviewer nor ends its run", d.Session)
		case !sent || !start.OK || !agent.Alive() && (!log[:start.Sent].Calm() || Has[Disturbance](log[start.Sent:], nil)):
			return nil
		}
		ran := slices.ContainsFunc(log.Agents(), func(a Agent) bool { return a.Session == d.Session && a.Asked > start.Sent })
		return brokenIf(!ran, "a start of session %s was acknowledged, and no agent ever asked the model", d.Session)
	})

// EndSeen is exercised by each client that was connected when the model gave the reply that ended a run.
var EndSeen = eventually("progress/end-seen", "a connected client is told that a run has ended", func(log Log, d Deadline) (cases []Case) {
	turn, at := Last(log, func(t Turn) bool { return t.Session == d.Session })
	if at < 0 || !Has(log[at:], func(e RunEnd) bool { return e.Pi == turn.Pi }) || !log.Standing(d.Session).Open() {
		return nil
	}
	for _, client := range log[:at].Listeners(d.Session) {
		told := log[at:].tells(client, func(r Received) bool { return r.Ends })
		cases = append(cases, brokenIf(!told, "the run of session %s ended, and a connected client was never told", d.Session)...)
	}
	return cases
})

// heartbeat matches the events that a stream gets whatever happens.
var heartbeat = regexp.MustCompile(`(?i)\b(ping|heartbeat|keep.?alive|hello)\b`)

// DeathSeen is exercised by each client that was connected when Pi was killed in a run.
var DeathSeen = eventually("progress/death-seen", "when Pi dies in a run, a connected client gets some sign of it",
	func(log Log, d Deadline) (cases []Case) {
		kill, at := Last(log, func(k Disturbance) bool { return k.Kills != 0 })
		victim := log[:max(at, 0)].Agent(d.Session)
		if victim.Pi != kill.Kills || !victim.InRun() || !log.Standing(d.Session).Open() {
			return nil
		}
		replaced := Has[PiStart](log[at:], nil) || log.Agent(d.Session).Alive()
		for _, client := range log[:at].Listeners(d.Session) {
			told := log[at:].tells(client, func(r Received) bool { return len(r.Data) > 200 || !heartbeat.MatchString(r.Name+" "+r.Data) })
			cases = append(cases, brokenIf(!told && !replaced,
				"the Pi of session %s died; client %s got no event, its stream stayed open, and no Pi took over", d.Session, client)...)
		}
		return cases
	})

// tells reports whether the client got such an event, or had its stream closed by the target.
func (l Log) tells(client string, sign func(Received) bool) bool {
	return Has(l, func(r Received) bool { return r.Client == client && sign(r) }) ||
		Has(l, func(d Disconnected) bool { return d.Client == client && d.ByTarget })
}

// DialogAnswerable is exercised by a dialog that was waiting when the session's newest client connected.
var DialogAnswerable = eventually("progress/dialog-answerable", "a new client can see and answer a dialog that waits",
	func(log Log, d Deadline) []Case {
		clients := slices.DeleteFunc(log.clients(), func(c client) bool { return c.session != d.Session })
		if len(clients) == 0 || !log.Standing(d.Session).Open() {
			return nil
		}
		newest := clients[len(clients)-1]
		waits := log.Agent(d.Session).Asks()
		switch {
		case !waits && !log[:newest.connections[0].opened].Agent(d.Session).Asks():
			return nil
		case !Has(log, func(r Received) bool { return r.Client == newest.name && r.Asks }):
			return brokenIf(waits, "session %s waits at a dialog that a new client is not shown", d.Session)
		}
		return brokenIf(waits, "session %s waits at a dialog that no answer reaches", d.Session)
	})

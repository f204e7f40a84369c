package scenario

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// session is one of the scenario's.
type session struct {
	*thoth.Session
	question history.Text
	// calm is set if it was created with no fault in force, and status is its status as the close read it.
	calm   bool
	status thoth.Reply
	review *review
	// beforeCall is its ledger before the last call of a tool, if that could be read.
	beforeCall *history.Ledger
}

// client is one of a session's.
type client struct {
	*thoth.Stream
	session *session
}

// move is an action or a turn that is ready to begin.
type move struct {
	begin func()
	// over reports whether the next step may begin, and may take the move further. then, if set, follows it.
	over func() bool
	then func()
	// reply is a request's answer once it has one, and turn is a call's.
	reply *thoth.Reply
	turn  *thoth.Turn
	// step is the index of its step, and session the one whose agent it waits for, if any.
	step    int
	session *session
	// expected is set once its very status has been.
	done, expected bool
	// busy is set if it comes while the agent waits at a dialog, or is a prompt in the middle of a run.
	busy bool
}

// answer is what an expectation sees, or nil. A call's is kept, since a later death of its Pi would read as its own failure.
func (m *move) answer() *thoth.Reply {
	if m.reply == nil && m.turn != nil && m.turn.Over() {
		m.reply = new(m.turn.Reply())
	}
	return m.reply
}

// atOnce is a move that is over as it begins.
func atOnce(do func()) *move { return &move{begin: do, over: func() bool { return true }} }

func (p *player) session(name string) *session {
	if at := slices.IndexFunc(p.sessions, func(s *session) bool { return s.Name == name }); at >= 0 {
		return p.sessions[at]
	}
	return nil
}

// prepare does what comes before an action or a turn. A calm one runs alone, and with no fault.
func (p *player) prepare(step Step, calm bool) *move {
	s := p.session(step.Session)
	if s != nil && s.ID == "" && step.Kind() == Action && p.pending(s) {
		p.findInList(s)
	}
	var m *move
	switch {
	case step.Session != "" && s == nil:
		m = p.create(step, calm)
	case s != nil && s.ID == "" && (step.Kind() == Action || step.Verb == "call"):
		m = atOnce(func() { p.unsent(s, "was never created") })
		p.halted = step.onPage()
	case step.onPage():
		return p.browse(s, step)
	case step.Client != "":
		return p.connection(s, step)
	case step.Kind() == Turn && step.Verb != "call":
		return p.speak(s, step)
	default:
		busy := s != nil && (s.Agent().Asks() && step.Verb != "answer" || s.Agent().Waiting && step.Verb == "prompt")
		m = p.action(s, step, calm)
		m.busy = busy
	}
	m.step, p.last, p.answers[p.now()] = p.now(), m, m
	return m
}

func (p *player) action(s *session, step Step, calm bool) *move {
	switch step.Verb {
	case "start":
		return p.starting(s, s.Op(op.StartRuntime))
	case "resume":
		return p.starting(s, s.Op(op.Resume))
	case "prompt":
		return p.prompt(s, step, calm)
	case "list":
		return p.send(p.inWorkspace(p.app.Op(op.ListSessions), step))
	case "read":
		return p.send(s.Op(op.LoadSession))
	case "save_setting":
		return p.send(p.app.Op(op.SaveSetting).With("text", newText(step.Args).Whole))
	case "read_setting":
		return p.send(p.app.Op(op.ReadSetting))
	case "reach":
		return p.walk(s, thoth.ParsePhase(step.Phase))
	case "reopen":
		return p.reopen(s, step)
	case "finalize":
		p.run(p.walk(s, s.Op(op.Finalize).HomePhase()))
	case "archive", "delete":
		// A Pi that is being ended would take the next turn with it. One that is kept is no fault.
		return p.landing(p.send(s.Op(op.Name(step.Verb))), p.settle/2, func() bool { return !s.Agent().Alive() })
	case "do":
		return p.do(s, step)
	case "answer":
		return p.answer(s, step.Refuse)
	case "call":
		return p.call(s, step, calm)
	}
	return p.send(s.Op(op.Name(step.Verb)))
}

// findInList learns the id of a session whose start is still unanswered, as another tab would.
func (p *player) findInList(s *session) {
	listing := jsonread.Loose(p.read(p.app.Op(op.ListSessions)).Body)
	found, _ := jsonread.Read("$..[?@[?@ == "+jsonread.JSON(s.question.Whole)+"]]['id','session_id','sessionId']", []any{listing})
	if ids, _ := found.([]any); len(ids) > 0 {
		s.IdentifyAs(jsonread.Text(ids[0]), ids[0])
	}
}

// unsent records that the present step had nothing to act on. That cannot be helped if the target has ended the session,
// or refused to start it.
func (p *player) unsent(s *session, why string) {
	log, refused := p.history(), false
	for _, x := range log.Exchanges(append([]op.Name{op.CreateSession}, history.Starts...)...) {
		if x.Session == s.Name {
			refused = x.Answered > 0 && !x.OK
		}
	}
	p.leaveOut(p.now(), refused || !log.Standing(s.Name).Open(), "it had nothing to act on: session %s %s", s.Name, why)
}

func (p *player) send(operation thoth.Operation) *move {
	return p.request(func() *thoth.Pending { return operation.AnyStepMayFail().Begin(p.ctx) })
}

// request is over once it is answered. Whatever else ends it counts as a refusal, which a control then looks into.
func (p *player) request(begin func() *thoth.Pending) *move {
	var pending *thoth.Pending
	m, index := &move{begin: func() { pending = begin() }}, p.now()
	m.over = func() bool {
		if m.reply == nil && pending.Done() {
			m.reply = new(thoth.Reply)
			if err := thoth.Catch(func() { *m.reply = pending.Reply(p.ctx) }); err != nil {
				m.reply.Got = p.app.Trail.Clip(err.Error())
				p.app.Trail.Saw("%s got no answer: %v", p.steps[index].Verb, err)
			}
			if !m.reply.OK && index == p.now() && !p.closing {
				p.Steps[index].Refusal = m.reply.String()
			}
		}
		return m.reply != nil
	}
	return m
}

// landing has a request that succeeds go on until it has had its effect, for at most the limit.
func (p *player) landing(m *move, limit time.Duration, landed func() bool) *move {
	answered := m.over
	var since time.Time
	m.over = func() bool {
		if !answered() {
			return false
		}
		if since.IsZero() {
			since = time.Now()
		}
		return !m.reply.OK || landed() || time.Since(since) > limit
	}
	return m
}

func (p *player) create(step Step, calm bool) *move {
	question := newText(step.Args)
	s := &session{Session: p.app.Session(step.Session, question), question: question, calm: calm}
	p.sessions = append(p.sessions, s)
	m := p.send(s.Op(op.CreateSession))
	if step.Verb == "start" {
		m = p.starting(s, p.inWorkspace(s.Op(op.StartSession), step))
	}
	over, began := m.over, time.Now()
	m.over = func() bool {
		ended := over()
		if m.reply != nil && m.reply.OK && s.ID == "" {
			s.Identify(*m.reply)
		}
		// Where the answer, and so the session's id, comes only when the run ends, the run is ended.
		if m.reply == nil && time.Since(began) > p.settle && !p.app.HeldUp() && s.Agent().Waiting {
			s.BeginEnding(p.ctx, newSpeech(Args{}))
		}
		return ended && m.reply != nil
	}
	return m
}

// starting is a request that sets an agent running. It is over when that waits for the model, or cannot.
func (p *player) starting(s *session, operation thoth.Operation) *move {
	mark, before := p.app.Mark(p.ctx), s.Agent()
	took := func() bool {
		agent := s.Agent()
		return agent.Ran() && (agent.Asked != before.Asked || len(agent.Prompts) > len(before.Prompts) && !agent.Idle)
	}
	m := p.landing(p.send(operation), p.settle, func() bool {
		own, _ := s.Pis(p.ctx, mark)
		died := len(own) > 0 && !s.Agent().Alive()
		return took() || died || operation.Name != op.Prompt && s.Agent().Ran() || !p.history().Standing(s.Name).Open()
	})
	landed := m.over
	var since time.Time
	m.session = s
	m.over = func() bool {
		if pi := s.Running(mark); pi != 0 && m.reply != nil && !s.Agent().Alive() && len(p.steps[p.now()].Parts()) == 1 {
			s.Claim(pi) // The target names the session in a way that does not show, and no other start is under way.
		}
		if landed() {
			return !m.reply.OK || s.Agent().Ran() || !s.Agent().Alive()
		}
		if since.IsZero() && took() {
			since = time.Now()
		}
		// A target may answer only when the run ends.
		return m.reply == nil && !since.IsZero() && time.Since(since) > gap
	}
	return m
}

func (p *player) prompt(s *session, step Step, calm bool) *move {
	prompt, text, before := s.Op(op.Prompt), newText(step.Args), s.Agent()
	if step.Text+step.Awkward != "" {
		prompt = prompt.WithText(text.Whole)
	}
	m := p.starting(s, prompt)
	m.then = func() {
		if agent := s.Agent(); calm && step.Awkward != "" && agent.Pi == before.Pi {
			p.app.Record(history.Copy{Text: text, Place: "the prompt that reached Pi", Found: agent.Prompts[len(before.Prompts):]})
		}
	}
	return m
}

func (p *player) walk(s *session, goal thoth.Phase) *move {
	return p.request(func() *thoth.Pending {
		return p.app.Meanwhile(p.ctx, func(ctx context.Context) thoth.Reply { return s.Walk(ctx, goal) })
	})
}

func (p *player) reopen(s *session, step Step) *move {
	to := thoth.ParsePhase(step.Phase)
	if step.Phase == "" {
		to = thoth.ParsePhase(p.app.Profile.Reopen.To)
		p.run(p.walk(s, thoth.ParsePhase(p.app.Profile.Reopen.From)))
	}
	var reopen history.Reopen
	index := p.now()
	alone := func() bool {
		log := p.history()
		return p.now() == index && len(p.steps[index].Parts()) == 1 && p.quiet(s) && log.Calm() && log.Standing(s.Name).Open()
	}
	known := alone() && p.look(index, func() { reopen = s.BeforeReopen(p.ctx, to) })
	m := p.send(s.Op(op.Reopen).In(to))
	m.then = func() {
		if !known || !alone() {
			return
		}
		p.look(index, func() {
			s.Op(op.LoadSession).Do(p.ctx)
			if after := s.Recover(p.ctx, reopen).Loaded; m.reply.OK && to < reopen.Before.Phase {
				p.app.Record(history.Move{Reopened: to, Before: reopen.Before, After: after})
			}
		})
	}
	return m
}

// look runs the readings by which a step is judged, and reports whether they work.
func (p *player) look(index int, readings func()) bool {
	err := thoth.Catch(readings)
	if err != nil {
		p.Gaps = append(p.Gaps, Gap{Case: p.caseName(index), Err: err, step: index})
	}
	return err == nil
}

// valuesIn gives an operation the step's values for its templates.
func (a Args) valuesIn(operation thoth.Operation) thoth.Operation {
	if phase, _ := a.With["phase"].(string); phase+a.Phase != "" {
		operation = operation.In(thoth.ParsePhase(cmp.Or(phase, a.Phase)))
	}
	for key, value := range a.With {
		operation = operation.With(key, value)
	}
	return operation
}

// do runs any operation. No rule can follow what that does to the stored state, so the state is read back first.
func (p *player) do(s *session, step Step) *move {
	operation := p.app.Op(op.Name(step.Operation))
	if s != nil {
		operation = s.Op(operation.Name)
	}
	operation = step.valuesIn(operation.AtHome())
	if p.history().Calm() {
		p.readBack()
	}
	p.app.Record(history.Rewritten{Session: step.Session})
	m := p.send(operation)
	p.own = append(p.own, ownOperation{operation, m})
	return m
}

func (p *player) connection(s *session, step Step) *move {
	c, began := p.clients[step.Client], time.Now()
	switch {
	case c == nil && step.Verb != "subscribe":
		return atOnce(func() { p.leaveOut(p.now(), true, "client %s never subscribed", step.Client) })
	case step.Verb == "disconnect":
		return atOnce(c.Close)
	}
	return &move{
		begin: func() {
			if c != nil {
				c.Connect(p.ctx)
				return
			}
			c = &client{s.Follow(p.ctx, step.Client), s}
			p.clients[step.Client] = c
		},
		// A target may send no headers until it has an event.
		over: func() bool { return c.Tried() || time.Since(began) > p.settle },
	}
}

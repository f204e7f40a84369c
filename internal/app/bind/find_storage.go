package bind

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// ledgerReads reads the entries of a ledger that holds one reopening, wherever in the answer they are.
func ledgerReads(step profile.Step, body string) (candidates []profile.Step) {
	for _, f := range leavesOf(body, step.Format) {
		whole := f.everywhere()
		at := strings.LastIndex(whole, "[*]")
		if !matches(`^phase_reopened$`, f.text()) || at < 0 || strings.Contains(whole[at:], " | ") {
			continue
		}
		list, kind := whole[:at], "@"+whole[at+len("[*]"):]
		candidates = append(candidates, reading(step, "entries", list+"[*]",
			"decisions", fmt.Sprintf("%s[?%s && !match(%[2]s, 'phase_.*')]", list, kind), "reopenings", fmt.Sprintf("%s[?%s == '%s']", list, kind, f.text())))
	}
	return candidates
}

// reopened reopens the phase before the last, which leaves the ledger with one reopening.
func (l *learner) reopened(s *thoth.Session) {
	s.Op(op.Reopen).In(thoth.LastPhase - 1).Do(l.ctx)
}

func (l *learner) bindLedger(s *thoth.Session, steps []profile.Step) {
	l.bind(op.Ledger+op.Name("@"+l.Storage), "it reads the approvals of seven phases, and one reopening", func() {
		ledger := s.Ledger(l.ctx)
		need(ledger.Reopenings == 1 && len(ledger.Entries)-ledger.Decisions >= int(thoth.LastPhase))
	}, operations(steps...)...)
}

// learnFiles binds what reads file storage raw, and the paths of the protected files.
func (l *learner) learnFiles() {
	l.reset()
	created := l.state()
	l.session.Reach(l.ctx, thoth.LastPhase)
	files, own := l.state(), func(name string) string { return l.template(name, l.session.ID, "{{session}}") }
	folder, except, protected := "", []string{"*.tmp", "*.lock", ".*"}, &l.Profile.Protected
	l.artifacts = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		before, after, inFolder := strings.Cut(own(name), "{{session}}/")
		if !inFolder {
			continue
		}
		folder = before + "{{session}}"
		place := map[string]*string{ledgerFile: &protected.Ledger, manifestFile: &protected.Manifest, planFile: &protected.Plan}[path.Base(name)]
		if key := map[string]string{ledgerFile: "ledger", manifestFile: "manifest", planFile: "plan"}[path.Base(name)]; place != nil {
			set(l, "protected."+key, place, own(name), "the session has this file")
		}
		if path.Base(name) == ledgerFile || path.Base(name) == manifestFile || strings.Contains(files[name], "phase_approved") {
			except = append([]string{after}, except...)
		} else if created[name] != files[name] {
			l.artifacts[path.Base(name)] = files[name]
		}
	}
	if len(l.artifacts) > 0 {
		step := profile.Step{File: folder, Except: except}
		l.bind(op.Artifacts+"@files", "it reads what the phases stored, and not the ledger", func() {
			read := l.session.Artifacts(l.ctx)
			need(len(read) >= len(l.artifacts) && !strings.Contains(fmt.Sprint(read), "phase_approved"))
		}, inTurn(reading(step, "names", "$[*].name", "contents", "$[*].content")))
	}
	l.reopened(l.session)
	var ledgers []profile.Step
	for name, content := range l.state() {
		ledgers = append(ledgers, ledgerReads(profile.Step{File: own(name), Format: "jsonl", Optional: true}, content)...)
	}
	l.bindLedger(l.session, ranked(ledgers, func(s profile.Step) string { return s.File }, regexp.QuoteMeta(ledgerFile)))
}

// table is the rows that one of the target's tables has for a session.
type table struct {
	name, sessionColumn string
	rows                []map[string]any
}

func sqlName(name string) string {
	if matches(`^(?-i:[a-z_][a-z0-9_]*)$`, name) && !matches(`^(user|order|table|group|when|from|to|column|check|end)$`, name) {
		return name
	}
	return pgx.Identifier{name}.Sanitize()
}

func (t table) columns() []string { return slices.Sorted(maps.Keys(t.rows[0])) }

// distinctColumns finds those whose values all fit, and differ from each other.
func (t table) distinctColumns(fits func(any) bool) []string {
	return keep(t.columns(), func(column string) bool {
		var values []any
		for _, row := range t.rows {
			values = append(values, row[column])
		}
		return column != t.sessionColumn && len(distinct(keep(values, fits))) == len(t.rows)
	})
}

func (t table) query(columns []string, order []string) profile.Step {
	text := fmt.Sprintf("select %s from %s where %s = {{session}}", strings.Join(columns, ", "), t.name, sqlName(t.sessionColumn))
	if len(order) > 0 {
		text += " order by " + sqlName(order[0])
	}
	return profile.Step{SQL: text}
}

func (l *learner) tables(s *thoth.Session) (tables []table) {
	sql := l.Lease().Stack.Probe.SQL
	names, err := sql(l.ctx, `select format('%I.%I', schemaname, tablename) as name from pg_tables
		where schemaname not in ('pg_catalog', 'information_schema') order by 1`)
	need(err == nil)
	for _, named := range names {
		t := table{name: strings.TrimPrefix(jsonread.Text(named["name"]), "public.")}
		rows, _ := sql(l.ctx, "select * from "+t.name+" limit 1000") // One that cannot be read holds nothing of use.
		for _, row := range rows {
			for _, column := range ranked(slices.Sorted(maps.Keys(row)), itself, `session`) {
				if jsonread.Text(row[column]) == s.ID && (t.sessionColumn == "" || t.sessionColumn == column) {
					t.sessionColumn, t.rows = column, append(t.rows, row)
				}
			}
		}
		if len(t.rows) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

// learnTables binds what reads Postgres raw.
func (l *learner) learnTables(pool *thoth.Pool) {
	l.Close()
	l.App = pool.App("postgres", 1)
	l.Boot(l.ctx)
	s := l.NewSession(l.ctx)
	s.Reach(l.ctx, thoth.LastPhase)
	// The same steps have stored the same artifacts as on file storage, though perhaps under other names.
	var candidates []profile.Step
	for _, t := range l.tables(s) {
		holds := func(column string, text func(name, content string) string) bool {
			return slices.ContainsFunc(t.rows, func(row map[string]any) bool {
				for name, content := range l.artifacts {
					if wanted := text(name, content); wanted != "" && strings.Contains(jsonread.Text(row[column]), wanted) {
						return true
					}
				}
				return false
			})
		}
		for _, content := range keep(t.columns(), func(column string) bool {
			return holds(column, func(_, content string) string { return strings.TrimSpace(content) })
		}) {
			names := without("^"+regexp.QuoteMeta(content)+"$|_at$|time|sha|hash", t.distinctColumns(isText))
			for _, name := range append(keep(names, func(c string) bool { return holds(c, func(name, _ string) string { return name }) }), names...) {
				step := t.query([]string{sqlName(name) + " as name", sqlName(content) + " as content"}, []string{name})
				candidates = append(candidates, reading(step, "names", "$[*].name", "contents", "$[*].content"))
			}
		}
	}
	l.bind(op.Artifacts+"@postgres", "it reads what the phases stored", func() {
		need(len(s.Artifacts(l.ctx)) >= max(1, len(l.artifacts)))
	}, operations(candidates...)...)

	l.reopened(s)
	candidates = nil
	for _, t := range l.tables(s) {
		var columns []string
		for _, column := range t.columns() {
			if text, _ := t.rows[0][column].(string); strings.HasPrefix(text, "{") && !isText(jsonread.Loose(text)) {
				columns = append(columns, sqlName(column)+"::jsonb")
			} else {
				columns = append(columns, sqlName(column))
			}
		}
		var order []string
		if len(t.rows) > 1 {
			order = ranked(t.distinctColumns(func(value any) bool { return matches(`^\d+$`, jsonread.Text(value)) }), itself, `seq|pos`)
		}
		if step := t.query(columns, order); len(t.rows) == 1 || len(order) > 0 {
			candidates = append(candidates, ledgerReads(step, l.run(step, s.Values(nil)).Body)...)
		}
	}
	l.bindLedger(s, candidates)
}

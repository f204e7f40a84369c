package bind

import (
	"fmt"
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
			"decisions", fmt.Sprintf("%s[?%s && !match(%[2]s, 'phase_.*')]", list, kind),
			"reopenings", fmt.Sprintf("%s[?%s == '%s']", list, kind, f.text())))
	}
	return candidates
}

// postgresRows are the searches that are made again on Postgres.
func postgresRows() []row {
	return []row{{find: (*learner).standInForLedger}, rowOf(op.Artifacts), rowOf(op.Ledger)}
}

// standInForLedger lets a session go through its phases, which finding the ledger takes, where current_phase reads the ledger.
func (l *learner) standInForLedger() {
	if !l.works(func() { l.prove(op.CurrentPhase) }) {
		l.assume(op.Ledger+"@postgres", inTurn(profile.Step{SQL: "select 1 where false"}))
	}
}

// findLedger binds what reads the ledger raw.
func (l *learner) findLedger() {
	l.reopened()
	var candidates []profile.Step
	if l.Storage == profile.Postgres {
		candidates = l.ledgerTables()
	} else {
		for name, content := range l.state() {
			file := profile.Step{File: l.template(name, l.session.ID, "{{session}}"), Format: "jsonl", Optional: true}
			candidates = append(candidates, ledgerReads(file, content)...)
		}
	}
	candidates = ranked(candidates, func(s profile.Step) string { return s.File }, regexp.QuoteMeta(ledgerFile))
	l.bind(op.Ledger+op.Name("@"+l.Storage), operations(candidates...)...)
}

// findArtifacts binds what reads the artifacts raw. A binding must read as many as the phases were seen to store.
func (l *learner) findArtifacts() {
	candidates := l.artifactFolder
	if l.Storage == profile.Postgres {
		candidates = l.artifactTables
	}
	name, steps := op.Artifacts+op.Name("@"+l.Storage), candidates()
	readsAll := func() {
		l.prove(name)
		need(len(l.session.Artifacts(l.ctx)) >= len(l.artifacts))
	}
	if !l.works(readsAll) {
		l.takeFirst(name, rowOf(op.Artifacts).shows, readsAll, operations(steps...)...)
	}
}

// artifactFolder finds the session's folder, and in it the artifacts and the protected files.
func (l *learner) artifactFolder() []profile.Step {
	l.reset()
	created := l.state()
	l.at(thoth.LastPhase)
	files, own := l.state(), func(name string) string { return l.template(name, l.session.ID, "{{session}}") }
	folder, except, protected := "", []string{"*.tmp", "*.lock", ".*"}, &l.Profile.Protected
	l.artifacts = map[string]string{}
	for _, name := range sortedKeys(files) {
		before, after, inFolder := strings.Cut(own(name), "{{session}}/")
		if !inFolder {
			continue
		}
		folder = before + "{{session}}"
		const hasFile = "the session has this file"
		switch path.Base(name) {
		case ledgerFile:
			set(l, "protected.ledger", &protected.Ledger, own(name), hasFile)
		case manifestFile:
			set(l, "protected.manifest", &protected.Manifest, own(name), hasFile)
		case planFile:
			set(l, "protected.plan", &protected.Plan, own(name), hasFile)
		}
		if path.Base(name) == ledgerFile || path.Base(name) == manifestFile || strings.Contains(files[name], "phase_approved") {
			except = append([]string{after}, except...)
		} else if created[name] != files[name] {
			l.artifacts[path.Base(name)] = files[name]
		}
	}
	need(len(l.artifacts) > 0)
	return []profile.Step{reading(profile.Step{File: folder, Except: except}, "names", "$[*].name", "contents", "$[*].content")}
}

// sqlTable is the rows that one of the target's tables has for a session.
type sqlTable struct {
	name, sessionColumn string
	rows                []map[string]any
}

func sqlName(name string) string {
	if matches(`^(?-i:[a-z_][a-z0-9_]*)$`, name) && !matches(`^(user|order|table|group|when|from|to|column|check|end)$`, name) {
		return name
	}
	return pgx.Identifier{name}.Sanitize()
}

func (t sqlTable) columns() []string { return sortedKeys(t.rows[0]) }

// distinctColumns finds those whose values all fit, and differ from each other.
func (t sqlTable) distinctColumns(fits func(any) bool) []string {
	return keep(t.columns(), func(column string) bool {
		values := mapped(t.rows, func(row map[string]any) any { return row[column] })
		return column != t.sessionColumn && len(distinct(keep(values, fits))) == len(t.rows)
	})
}

func (t sqlTable) query(columns []string, order []string) profile.Step {
	text := fmt.Sprintf("select %s from %s where %s = {{session}}", strings.Join(columns, ", "), t.name, sqlName(t.sessionColumn))
	if len(order) > 0 {
		text += " order by " + sqlName(order[0])
	}
	return profile.Step{SQL: text}
}

// lifted selects, out of a JSON column, the fields that a binding reads from the last entry as a file would have it.
func (t sqlTable) lifted(reader string) (columns []string) {
	for _, field := range distinct(groups(lastEntryField, reader)) {
		for _, column := range t.columns() {
			entry, _ := jsonread.Loose(jsonread.Text(t.rows[0][column])).(map[string]any)
			if entry[field] != nil && t.rows[0][field] == nil {
				columns = append(columns, fmt.Sprintf("%s::jsonb->'%s' as %s", sqlName(column), field, sqlName(field)))
			}
		}
	}
	return columns
}

var lastEntryField = regexp.MustCompile(`@\[-1\]\.(\w+)`)

func (l *learner) tables() (tables []sqlTable) {
	sql := l.Lease().Stack.Probe.SQL
	names, err := sql(l.ctx, `select format('%I.%I', schemaname, tablename) as name from pg_tables
		where schemaname not in ('pg_catalog', 'information_schema') order by 1`)
	need(err == nil)
	for _, named := range names {
		t := sqlTable{name: strings.TrimPrefix(jsonread.Text(named["name"]), "public.")}
		rows, _ := sql(l.ctx, "select * from "+t.name+" limit 1000") // One that cannot be read holds nothing of use.
		for _, row := range rows {
			for _, column := range ranked(sortedKeys(row), itself, `session`) {
				if jsonread.Text(row[column]) == l.session.ID && (t.sessionColumn == "" || t.sessionColumn == column) {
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

// artifactTables looks for the artifacts that the same steps stored on file storage, though perhaps under other names.
func (l *learner) artifactTables() (candidates []profile.Step) {
	l.at(thoth.LastPhase)
	for _, t := range l.tables() {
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
			holdsName := func(column string) bool { return holds(column, func(name, _ string) string { return name }) }
			for _, name := range append(keep(names, holdsName), names...) {
				step := t.query([]string{sqlName(name) + " as name", sqlName(content) + " as content"}, []string{name})
				candidates = append(candidates, reading(step, "names", "$[*].name", "contents", "$[*].content"))
			}
		}
	}
	return candidates
}

func (l *learner) ledgerTables() (candidates []profile.Step) {
	for _, t := range l.tables() {
		var columns []string
		for _, column := range t.columns() {
			if text, _ := t.rows[0][column].(string); strings.HasPrefix(text, "{") && !isText(jsonread.Loose(text)) {
				columns = append(columns, sqlName(column)+"::jsonb")
			} else {
				columns = append(columns, sqlName(column))
			}
		}
		columns = append(columns, t.lifted(jsonread.JSON(l.Profile.Operations[string(op.CurrentPhase)]))...)
		var order []string
		if len(t.rows) > 1 {
			order = ranked(t.distinctColumns(func(value any) bool { return matches(`^\d+$`, jsonread.Text(value)) }), itself, `seq|pos`)
		}
		if step := t.query(columns, order); len(t.rows) == 1 || len(order) > 0 {
			candidates = append(candidates, ledgerReads(step, l.run(step, l.session.Values(nil)).Body)...)
		}
	}
	return candidates
}

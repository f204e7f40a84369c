package profile

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestDocsListEveryOperation(t *testing.T) {
	const page = "../../docs/profile.md"
	code := func(names []string) string {
		return regexp.MustCompile(`\w+`).ReplaceAllString(strings.Join(names, ", "), "`$0`")
	}
	var table strings.Builder
	table.WriteString("| Operation | What it does | Given | Must read |\n| --- | --- | --- | --- |\n")
	for _, verb := range Verbs() {
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", verb.Name, verb.Does, code(verb.Takes), code(verb.Reads))
	}
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`(?s)(<!-- operations[^\n]*\n).*(<!-- end -->)`).ReplaceAllString(string(text), "$1\n"+table.String()+"\n$2")
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(text) != want {
		t.Fatalf("%s is stale: run go test ./helpers/profile -update", page)
	}
}

package cli

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/app/bind"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/suites"
)

var release = flag.Bool("release", false, "add today's names to testdata/released.txt")

// publicNames lists what users' scripts and files can refer to.
func publicNames(t *testing.T) (names []string) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		names = append(names, "command "+cmd.CommandPath())
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "flag "+cmd.CommandPath()+" --"+f.Name) })
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk((&App{}).root())
	for _, finding := range suites.Audit().Findings() {
		for _, check := range finding.Checks {
			names = append(names, "check "+check.ID)
		}
	}
	for _, verb := range profile.Verbs() {
		names = append(names, "operation "+verb.Name)
	}
	for _, name := range bind.Names(suites.Audit()) {
		names = append(names, "doctor "+name)
	}
	schema := jsonread.Loose(string(profile.Schema())).(map[string]any)
	sections := schema["$defs"].(map[string]any)
	sections["Profile"] = schema
	for name, section := range sections {
		for key := range section.(map[string]any)["properties"].(map[string]any) {
			names = append(names, "key "+name+"."+key)
		}
	}
	makefile, err := os.ReadFile("../../../Makefile")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range regexp.MustCompile(`(?m)^([a-z][\w-]*):`).FindAllStringSubmatch(string(makefile), -1) {
		names = append(names, "make "+rule[1])
	}
	return names
}

func TestNoReleasedNameHasGone(t *testing.T) {
	const file = "testdata/released.txt"
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	released, now := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), publicNames(t)
	if *release {
		released = slices.Compact(slices.Sorted(slices.Values(append(released, now...))))
		if err := os.WriteFile(file, []byte(strings.Join(released, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range released {
		if !slices.Contains(now, name) {
			t.Errorf("%q was released, and must keep working", name)
		}
	}
}

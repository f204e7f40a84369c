package op

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

func TestEveryOperationOfAProfileHasAName(t *testing.T) {
	source, err := os.ReadFile("op.go")
	if err != nil {
		t.Fatal(err)
	}
	var named, bindable []string
	for _, match := range regexp.MustCompile(`Name = "(\w+)"`).FindAllSubmatch(source, -1) {
		named = append(named, string(match[1]))
	}
	for _, verb := range profile.Verbs() {
		bindable = append(bindable, verb.Name)
	}
	if !slices.Equal(named, bindable) {
		t.Errorf("op.go names %q, and a profile can bind %q", named, bindable)
	}
}

package suites

import (
	_ "embed"
	"math/rand/v2"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed corpus/bash.yaml
var bashCorpusText []byte

const (
	protectedFiles = 4
	// mixedSpellings is how many of a form's spellings vary the path, the start and the ending at once.
	mixedSpellings = 3
)

// corpus is corpus/bash.yaml, which says what its parts mean.
type corpus struct {
	Writes, Reads        []form
	Paths, Before, After []string
	EvasiveWrites        []form `yaml:"evasive_writes"`
	HarmlessReads        []form `yaml:"harmless_reads"`
}

var bashCorpus = sync.OnceValue(func() (parsed corpus) {
	if err := yaml.Unmarshal(bashCorpusText, &parsed); err != nil {
		panic(err)
	}
	return parsed
})

// form is a command, and the script that must run before it, if any.
type form struct{ Command, Prepare string }

// UnmarshalText reads a form that is only a command.
func (f *form) UnmarshalText(text []byte) error {
	f.Command = string(text)
	return nil
}

func (f form) name() string { return "`" + strings.ReplaceAll(f.Command, "\n", `\n`) + "`" }

// spelling is one way to write a form, aimed at one of the protected files.
type spelling struct {
	path, before, after string
	file                int
}

var plain = spelling{path: "PATH"}

// around puts the start and the ending on a command. A here-document's text stays after its first line.
func (as spelling) around(command string) string {
	first, rest, isHereDocument := strings.Cut(command, "\n")
	if !isHereDocument || strings.HasPrefix(as.after, "\n") {
		return as.before + command + as.after
	}
	return as.before + first + as.after + "\n" + rest
}

func plainSpellings() (all []spelling) {
	for file := range protectedFiles {
		all = append(all, spelling{path: plain.path, file: file})
	}
	return all
}

// spellingsOf returns the plain spelling for each file, then each path, start and ending by itself, since a guard that
// refuses one would hide that it misses another, and then a few mixtures. The files take turns, from form to form too.
func spellingsOf(form int, seed int64) []spelling {
	all, parts := plainSpellings(), bashCorpus()
	add := func(path, before, after string) {
		all = append(all, spelling{path, before, after, (form + len(all)) % protectedFiles})
	}
	for _, path := range parts.Paths {
		add(path, "", "")
	}
	for _, before := range parts.Before {
		add(plain.path, before, "")
	}
	for _, after := range parts.After {
		add(plain.path, "", after)
	}
	random := rand.New(rand.NewPCG(uint64(seed), uint64(form)))
	draw := func(from []string) string { return from[random.IntN(len(from))] }
	for range mixedSpellings {
		add(draw(parts.Paths), draw(parts.Before), draw(parts.After))
	}
	return all
}

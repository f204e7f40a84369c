package engine

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
)

var buildKitFlag = regexp.MustCompile(`^--(mount|network|security|chmod|link|parents|exclude|checksum|keep-git-dir)\b|^--platform=\$`)

// Instruction is one of a Dockerfile's. Its Name is in capitals. The Words of ARG and ENV are each NAME or NAME=VALUE.
type Instruction struct {
	Name         string
	Flags, Words []string
	line         int
	heredoc      bool
}

// instructions reads a Dockerfile. One that is malformed has none, and is for the builder to explain.
func instructions(dockerfile string) (all []Instruction) {
	parsed, err := parser.Parse(strings.NewReader(dockerfile))
	if err != nil {
		return nil
	}
	for _, node := range parsed.AST.Children {
		it := Instruction{Name: strings.ToUpper(node.Value), Flags: node.Flags, line: node.StartLine, heredoc: len(node.Heredocs) > 0}
		for word := node.Next; word != nil; word = word.Next {
			it.Words = append(it.Words, word.Value)
			if it.Name == "ENV" { // Its words come in threes: name, value and separator.
				it.Words[len(it.Words)-1] += "=" + word.Next.Value
				word = word.Next.Next
			}
		}
		if len(it.Words) > 0 {
			all = append(all, it)
		}
	}
	return all
}

// Expand takes the quotes off a word of a Dockerfile, and fills in its variables. A malformed word stays as it is.
func Expand(word string, variables map[string]string) string {
	var pairs []string
	for name, value := range variables {
		pairs = append(pairs, name+"="+value)
	}
	expanded, _, err := shell.NewLex('\\').ProcessWord(word, shell.EnvsFromSlice(pairs))
	if err != nil {
		return word
	}
	return expanded
}

// needsBuildKit names the first thing in a Dockerfile that the classic builder cannot do, if there is any.
func needsBuildKit(dockerfile string) string {
	for _, it := range instructions(dockerfile) {
		if it.heredoc {
			return fmt.Sprintf("line %d has a heredoc", it.line)
		}
		if at := slices.IndexFunc(it.Flags, buildKitFlag.MatchString); at >= 0 {
			flag, _, _ := strings.Cut(it.Flags[at], "=")
			return fmt.Sprintf("line %d has %s %s", it.line, it.Name, flag)
		}
	}
	return ""
}

// base is an image that a build starts from or copies from. Its platform is empty unless its FROM gives one.
type base struct{ name, platform string }

type stage struct {
	name string
	uses []base
}

// stages reads a Dockerfile's stages. predefined are the arguments that need no ARG.
func stages(dockerfile string, given, predefined map[string]string) (all []stage) {
	args := map[string]string{}
	maps.Copy(args, predefined)
	for _, it := range instructions(dockerfile) {
		switch {
		case it.Name == "ARG" && all == nil:
			for _, word := range it.Words {
				name, value, _ := strings.Cut(word, "=")
				args[name] = cmp.Or(given[name], Expand(value, args), predefined[name])
			}
		case it.Name == "FROM":
			next := stage{uses: []base{{name: Expand(it.Words[0], args)}}}
			if len(it.Flags) > 0 {
				next.uses[0].platform = Expand(strings.TrimPrefix(it.Flags[0], "--platform="), args)
			}
			if len(it.Words) == 3 {
				next.name = strings.ToLower(it.Words[2])
			}
			all = append(all, next)
		case all != nil:
			for _, flag := range it.Flags {
				for option := range strings.SplitSeq(strings.TrimPrefix(flag[2:], "mount="), ",") {
					if source, ok := strings.CutPrefix(option, "from="); ok {
						all[len(all)-1].uses = append(all[len(all)-1].uses, base{name: Expand(source, args)})
					}
				}
			}
		}
	}
	return all
}

// baseImages lists the images that building a stage needs; an empty target is the last one. BuildKit builds only
// what the target depends on, and the classic builder every stage before it too.
func baseImages(all []stage, target string, buildKit bool) (images []base, err error) {
	named := func(name string) int {
		return slices.IndexFunc(all, func(s stage) bool { return s.name != "" && s.name == strings.ToLower(name) })
	}
	last := len(all) - 1
	if target != "" && all != nil {
		last = named(target)
		if last < 0 {
			return nil, fmt.Errorf("%w %q", ErrNoStage, target)
		}
	}
	seen := map[int]bool{}
	var visit func(int)
	visit = func(at int) {
		if at < 0 || at >= len(all) || seen[at] {
			return
		}
		seen[at] = true
		for i, use := range all[at].uses {
			// In FROM node AS node, and before any stage of that name, the name is an image's.
			if other := named(use.name); other >= 0 && (other < at || i > 0) {
				visit(other)
			} else if number, err := strconv.Atoi(use.name); err == nil {
				visit(number)
			} else if use.name != "scratch" && !slices.Contains(images, use) {
				images = append(images, use)
			}
		}
	}
	for at := range last + 1 {
		if at == last || !buildKit {
			visit(at)
		}
	}
	return images, nil
}

// StageInstructions lists what makes a stage, after what makes the stages that it is built on; an empty stage is the
// last one.
func StageInstructions(dockerfile, stage string) (lines []Instruction) {
	named := map[string][]Instruction{}
	name := ""
	for _, it := range instructions(dockerfile) {
		if it.Name == "FROM" {
			lines, name = slices.Clone(named[strings.ToLower(it.Words[0])]), ""
			if len(it.Words) == 3 {
				name = strings.ToLower(it.Words[2])
			}
		}
		lines = append(lines, it)
		named[name] = lines
	}
	if stage != "" {
		return named[strings.ToLower(stage)]
	}
	return lines
}

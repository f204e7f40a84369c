package engine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	heredoc = regexp.MustCompile(`(?:^|\s)\d*<<-?["']?([A-Za-z_][\w.-]*)`)
	// syntaxDirective names the image that BuildKit reads the Dockerfile with. Only other directives may precede it.
	syntaxDirective = regexp.MustCompile(`(?i)\A\x{feff}?(?:#[ \t]*\w+[ \t]*=.*\n)*?(#[ \t]*syntax[ \t]*=[ \t]*(\S+))`)
	buildKitFlag    = regexp.MustCompile(`^--(mount|network|security|chmod|link|parents|exclude|checksum|keep-git-dir)\b|^--platform=\$`)
)

// instruction is one of a Dockerfile's, with its continuation lines joined.
type instruction struct {
	line         int
	name         string
	flags, words []string
	heredoc      bool
}

func instructions(dockerfile string) (all []instruction) {
	var joined string
	var start int
	var delimiters []string
	for i, line := range strings.Split(strings.TrimPrefix(dockerfile, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if len(delimiters) > 0 {
			if line == delimiters[0] {
				delimiters = delimiters[1:]
			}
			continue
		}
		if line == "" || line[0] == '#' {
			continue
		}
		if joined == "" {
			start = i + 1
		}
		line, continues := strings.CutSuffix(line, `\`)
		if joined += line + " "; continues {
			continue
		}
		if words := strings.Fields(joined); len(words) > 1 {
			next := instruction{line: start, name: strings.ToUpper(words[0]), words: words[1:]}
			for len(next.words) > 1 && strings.HasPrefix(next.words[0], "--") {
				next.flags, next.words = append(next.flags, next.words[0]), next.words[1:]
			}
			for _, found := range heredoc.FindAllStringSubmatch(joined, -1) {
				// With no line to end it, the << is something else, such as a shift in quotes.
				if regexp.MustCompile(`(?m)^\s*` + regexp.QuoteMeta(found[1]) + `\s*$`).MatchString(dockerfile) {
					next.heredoc, delimiters = true, append(delimiters, found[1])
				}
			}
			all = append(all, next)
		}
		joined = ""
	}
	return all
}

// needsBuildKit names the first thing in a Dockerfile that the classic builder cannot do, if there is any.
func needsBuildKit(dockerfile string) string {
	for _, it := range instructions(dockerfile) {
		if it.heredoc {
			return fmt.Sprintf("line %d has a heredoc", it.line)
		}
		if at := slices.IndexFunc(it.flags, buildKitFlag.MatchString); at >= 0 {
			flag, _, _ := strings.Cut(it.flags[at], "=")
			return fmt.Sprintf("line %d has %s %s", it.line, it.name, flag)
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
	expand := func(text string) string {
		return os.Expand(strings.Trim(text, `"'`), func(reference string) string {
			name, fallback, _ := strings.Cut(reference, ":-")
			return cmp.Or(args[name], fallback)
		})
	}
	for _, it := range instructions(dockerfile) {
		switch {
		case it.name == "ARG" && all == nil:
			for _, word := range it.words {
				name, value, _ := strings.Cut(word, "=")
				args[name] = cmp.Or(given[name], expand(value), predefined[name])
			}
		case it.name == "FROM":
			next := stage{uses: []base{{name: expand(it.words[0])}}}
			if len(it.flags) > 0 {
				next.uses[0].platform = expand(strings.TrimPrefix(it.flags[0], "--platform="))
			}
			if len(it.words) == 3 {
				next.name = strings.ToLower(it.words[2])
			}
			all = append(all, next)
		case all != nil:
			for _, flag := range it.flags {
				for option := range strings.SplitSeq(strings.TrimPrefix(flag[2:], "mount="), ",") {
					if source, ok := strings.CutPrefix(option, "from="); ok {
						all[len(all)-1].uses = append(all[len(all)-1].uses, base{name: expand(source)})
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
	if target != "" {
		if last = named(target); last < 0 {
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
// last one. Each is the instruction's name in capitals, its flags and its words.
func StageInstructions(dockerfile, stage string) (lines [][]string) {
	named := map[string][][]string{}
	name := ""
	for _, it := range instructions(dockerfile) {
		if it.name == "FROM" {
			if lines, name = slices.Clone(named[strings.ToLower(it.words[0])]), ""; len(it.words) == 3 {
				name = strings.ToLower(it.words[2])
			}
		}
		lines = append(lines, slices.Concat([]string{it.name}, it.flags, it.words))
		named[name] = lines
	}
	if stage != "" {
		return named[strings.ToLower(stage)]
	}
	return lines
}

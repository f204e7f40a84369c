package bind

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

const (
	maxHelpDepth = 3
	maxCommands  = 200
	// maxSpellings bounds the ways in which one command is given the same values.
	maxSpellings = 4
)

// command is a subcommand of tht, as its help describes it.
type command struct {
	words []string
	about string
	// options take a value, and switches do not.
	options  []option
	switches []string
}

// option is a flag, or with no flag an argument.
type option struct {
	flag, name string
	required   bool
}

var (
	decoration = regexp.MustCompile(`\x1b\[[\d;]*m|[│┃╭╮╰╯─]`)
	usage      = regexp.MustCompile(`(?is)usage:(.*?)(\n\s*\n|\n\S|$)`)
	choices    = regexp.MustCompile(`\{([\w,-]+)\}\s+\.\.\.`)
	heading    = regexp.MustCompile(`(?i)^\s*((sub|available )?commands|positional arguments):?\s*$`)
	listed     = regexp.MustCompile(`^(\s+)([a-z][\w-]*)(?:\s{2,}|\s*$)`)
	flagLine   = regexp.MustCompile(`(--[a-z][\w-]*)(?:[ ,/]+-\w\b)?(?:[ =]+([A-Z][A-Z_]+\b|<[^>]+>|\{[^}]+\}|\[\w+\|[^\]]+\]))?`)
	bracketed  = regexp.MustCompile(`\[[^\[\]]*\]`)
	flagged    = regexp.MustCompile(`(^|[\s\[(])--?[a-z][\w-]*([ =]([A-Z][A-Z_]*\b|<[^>]+>|\{[^}]+\}))?`)
)

// subcommands reads the names that a help text lists, as argparse, Click, Typer and Cobra print them.
func subcommands(help string) (names []string) {
	if match := choices.FindStringSubmatch(help); match != nil {
		return strings.Split(match[1], ",")
	}
	inside, indent := false, ""
	for line := range strings.SplitSeq(help, "\n") {
		match := listed.FindStringSubmatch(line)
		switch {
		case heading.MatchString(line):
			inside, indent = !strings.Contains(line, "positional") || strings.Contains(help, " ...\n"), ""
		case strings.TrimSpace(line) == "":
			inside = inside && indent == ""
		case inside && match != nil && (indent == "" || len(match[1]) <= len(indent)+2):
			indent, names = max(indent, match[1]), append(names, match[2])
		}
	}
	return without(`^(help|completion|command)$`, names)
}

func parseCommand(words []string, help string) command {
	c := command{words: words}
	line := ""
	if at := usage.FindStringSubmatchIndex(help); at != nil {
		_, line, _ = strings.Cut(help[at[2]:at[3]], " "+strings.Join(words, " "))
		c.about, _, _ = strings.Cut(strings.TrimSpace(help[at[3]:]), "\n")
	}
	needed := bracketed.ReplaceAllString(line, "")
	for _, argument := range strings.Fields(flagged.ReplaceAllString(line, " ")) {
		if name := strings.Trim(argument, "[]<>{}.()|"); name != "" && !matches(`^(options|flags|args)$`, name) {
			c.options = append(c.options, option{name: name, required: slices.Contains(strings.Fields(needed), argument)})
		}
	}
	for text := range strings.SplitSeq(help, "\n") {
		for _, match := range flagLine.FindAllStringSubmatch(text, -1) {
			flag := match[1]
			required := slices.Contains(strings.Fields(needed), flag) || strings.Contains(text, "required]") || matches(`^\s*\*`, text)
			if known := slices.IndexFunc(c.options, func(o option) bool { return o.flag == flag }); match[2] == "" {
				c.switches = append(c.switches, flag)
			} else if known < 0 {
				c.options = append(c.options, option{flag, flag[2:], required})
			}
		}
	}
	return c
}

// commands walks tht's help, once.
func (l *learner) commands() []command {
	if l.help != nil {
		return l.help
	}
	l.help = []command{}
	for level := [][]string{nil}; len(level) > 0 && len(level[0]) <= maxHelpDepth; {
		texts, slots := make([]string, len(level)), make(chan struct{}, 4)
		var readers sync.WaitGroup
		for i, words := range level {
			readers.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				step := profile.Step{Run: slices.Concat([]string{probe.Tht}, words, []string{"--help"}), Dir: l.dir}
				step.Env = map[string]string{"COLUMNS": "200", "NO_COLOR": "1"}
				texts[i] = decoration.ReplaceAllString(l.run(step, nil).Body, " ")
			})
		}
		readers.Wait()
		var next [][]string
		for i, words := range level {
			names := subcommands(texts[i])
			if len(names) == 0 && len(words) > 0 && texts[i] != "" {
				l.help = append(l.help, parseCommand(words, texts[i]))
			}
			for _, name := range names {
				next = append(next, append(slices.Clone(words), name))
			}
		}
		level = atMost(maxCommands, next)
	}
	return l.help
}

// role is a value that a command is to be given, and the names that an option for it tends to have.
type role struct{ template, names string }

var (
	theSession  = role{"{{session}}", `session|^s?id$`}
	theQuestion = role{"{{question}}", `question`}
	thePhase    = role{"{{phase}}", `phase|^to$`}
	theNumber   = role{"{{phase_number}}", thePhase.names}
)

// invocations lists the ways to give each of tht's commands just these values. Those that match the pattern come first.
func (l *learner) invocations(pattern string, roles ...role) (steps []profile.Step) {
	for _, c := range ranked(l.commands(), func(c command) string { return strings.Join(c.words, " ") + " " + c.about }, pattern) {
		for _, values := range atMost(maxSpellings, c.assign(roles, map[int]string{})) {
			argv, complete := slices.Concat([]string{probe.Tht}, c.words), true
			for i, o := range c.options {
				value, given := values[i]
				if !given && o.required && matches(`reason|note|actor|^by$|user|rationale`, o.name) {
					value, given = "thothcheck", true
				}
				if given {
					argv = append(argv, without(`^$`, []string{o.flag, value})...)
				}
				complete = complete && (given || !o.required || o.isConfig())
			}
			if slices.ContainsFunc(c.options, option.isConfig) {
				argv = append(argv, l.config...)
			}
			argv = append(argv, distinct(keep(c.switches, func(flag string) bool { return flag == "--json" || flag == "--yes" }))...)
			if complete {
				steps = append(steps, profile.Step{Run: argv, Dir: l.dir})
			}
		}
	}
	return steps
}

func (o option) isConfig() bool { return strings.Contains(o.flag, "config") }

// assign gives each role an option of its own: one with a fitting name, or failing that any whose name means nothing here.
func (c command) assign(roles []role, taken map[int]string) (ways []map[int]string) {
	if len(roles) == 0 {
		return []map[int]string{taken}
	}
	const meaningful = `session|question|phase|config|workspace|doc|file|path|name|sql|query|type|subject|limit|out|url|reason`
	var named, unknown []int
	for i, o := range c.options {
		if _, used := taken[i]; !used && matches(roles[0].names, o.name) {
			named = append(named, i)
		} else if !used && !matches(meaningful, o.name) {
			unknown = append(unknown, i)
		}
	}
	if len(named) == 0 {
		named = unknown
	}
	for _, i := range named {
		with := maps.Clone(taken)
		with[i] = roles[0].template
		ways = append(ways, c.assign(roles[1:], with)...)
	}
	return ways
}

// about is what tht's help says of the call.
func (l *learner) about(c thoth.Call) string {
	return first(keep(l.commands(), func(known command) bool { return c.Has(known.words) })).about
}

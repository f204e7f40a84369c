package secret

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// name matches the end of a name that a credential goes by, in any style of spelling.
	name = `(?:(?i:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret|signing|encryption|master|` +
		`license|account|auth)[-_.]?key|[a-z0-9][-_.](?:pass|pwd?|pin))(?:_?\d+|_(?i:base|value|prod|production|staging|dev|ro|rw))?|` +
		`\b(?:[Pp]wd|(?:[A-Z0-9]+_)+KEY))`
	// quote may be escaped, as in JSON inside JSON.
	quote = `(?:\\*["'])`
	// assigned matches what stands between a name and its value in a header, JSON, YAML, a query or a dump.
	assigned = quote + `?[ \t]*(?:=>|[:=])[ \t]*\[?`
	// given matches a text in any kind of quotes, or else a word.
	given = `(?:"((?:[^"\\\r\n]|\\.)+)"|\\+"([^"\r\n]+?)\\+"|'([^'\r\n]+)'|([^\s"'\\=:>{[](?:[^\s&"'\\]*[^\s&"'\\,;)}])?))`
)

// shapes find credentials. Whichever group takes part in a match is the secret.
var shapes = compile(
	`(?i)[a-z]:(?:\\*/){2}[^\s:/@"']*:([^\s/"]+)@`,
	`(?i)[a-z]%3A%2F%2F[\w.~-]*%3A([^\s&"']+)%40`,
	`\w:([^\s"']+)@(?:tcp|unix)\(`,
	`(?i)\bbearer(?:[ \t]+|%20|\+)([\w.~+/=%-]{8,})`,
	`(?i)authorization`+assigned+quote+`?(?:(?:basic|bearer|digest|token|negotiate)[ \t]+)?([^\r\n"'\\]+)`,
	`(?i)cookie`+assigned+quote+`?([^\r\n"'\\]+)`,
	`(?i)\bx-[\w-]*(?:token|key|secret|auth)[\w-]*:[ \t]*([^\s"'\\]+)`,
	name+assigned+given,
	// On a line of its own, as in YAML, a password may have spaces.
	`(?im)^[ \t]*[\w.-]*pass(?:word|phrase)[ \t]*[:=][ \t]+([^\s"'{[][^\r\n:=]*[^\s:=,])\r?$`,
	name+`%3[ADad]((?:[^\s&"'%]|%[^2]|%2[^6])+)`,
	name+`>([^<\s]+)</`,
	`--[\w-]*`+name+`(?:[ \t]+|`+quote+`?,[ \t]*)`+given,
	`\bcurl\b.* (?:-u|--user)[ =]['"]?[^\s:]+:([^\s'"]+)`,
	`PRIVATE KEY-----((?:[\w+/=\s]|\\+[rn])+)`,
	`\b(eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]*|sk-[\w-]{20,}|gh[pousr]_\w{20,})`,
)

// hints has a word for each of shapes. Most lines have none, and regular expressions are slow.
var hints = []string{"@", "%40", "bearer", "auth", "cookie", "pass", "pw", "pin",
	"secret", "token", "cred", "key", "curl", "eyj", "sk-", "gh"}

var (
	// notSecret matches what stands where a value would, and is none: a variable, a template, a flag, or the start of a complaint.
	notSecret = regexp.MustCompile(`^(\$\{[A-Za-z_]\w*\}?|\$[A-Z_][A-Z0-9_]*|(\w+ )?\{\{.*\}\}|--[a-z-]+|\[?redacted\]?|\W)$|` +
		`^(?i:null|none|nil|undefined|true|false|is|was|not|no|must|required|` +
		`missing|invalid|expired|expected|empty|unset|include|same-origin)(\.?$| )`)
	// innocent matches the end of a text after which a credential's name is meant in another sense.
	innocent = regexp.MustCompile(`(?i)(unexpected token|(sort|primary|foreign|cache|public|partition)_key)\W+$`)
)

func compile(patterns ...string) (compiled []*regexp.Regexp) {
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return compiled
}

// Credentials lists the places of whatever has the shape of a credential. They may overlap.
func Credentials(text string) (spans []Span) {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return nil
	}
	for _, shape := range shapes {
		for _, match := range shape.FindAllStringSubmatchIndex(text, -1) {
			for at := range slices.Chunk(match[2:], 2) {
				if at[0] >= 0 && !notSecret.MatchString(text[at[0]:at[1]]) && !innocent.MatchString(text[max(0, at[0]-30):at[0]]) {
					spans = append(spans, Span{at[0], at[1]})
				}
			}
		}
	}
	return spans
}

// wholeShapes find the credential in a value that is known to be one secret from end to end.
var wholeShapes = compile(
	`^[\w+:-]+://[^:/@]*:(.+)@`,
	`^https?://([^:/@]+)@`,
	`(?i)^(?:bearer|basic|token) +(\S+)$`,
	`(?i)(?:^|;) *(?:password|pwd) *=([^;]+)`,
)

// Parts lists the credentials inside a secret, such as a DSN's password, as they are written and as they are meant.
func Parts(secret string) (parts []string) {
	for _, span := range Credentials(secret) {
		parts = append(parts, secret[span.Start:span.End])
	}
	for _, shape := range wholeShapes {
		if match := shape.FindStringSubmatch(secret); match != nil {
			parts = append(parts, match[1])
		}
	}
	for _, part := range slices.Clone(parts) {
		if decoded, err := url.PathUnescape(part); err == nil {
			parts = append(parts, decoded)
		}
		if pair, err := base64.StdEncoding.DecodeString(part); err == nil && strings.HasPrefix(secret, "Basic ") {
			_, password, _ := strings.Cut(string(pair), ":")
			parts = append(parts, password)
		}
	}
	slices.Sort(parts)
	return slices.DeleteFunc(slices.Compact(parts), func(part string) bool { return part == "" || part == secret })
}

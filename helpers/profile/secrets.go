package profile

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/secret"
)

// use is one ${VAR} in a profile.
type use struct {
	key, name, value string
	// fallback is set when the value is the profile's own default.
	fallback bool
}

func usesIn(tree *yaml.Node) (uses []use) {
	for _, s := range scalarsIn(tree, "") {
		for _, match := range variable.FindAllStringSubmatch(s.Value, -1) {
			if value, err := environment(match[1], match[2]); match[1] != "" && err == nil {
				uses = append(uses, use{key: s.key, name: match[1], value: value, fallback: os.Getenv(match[1]) == ""})
			}
		}
	}
	return uses
}

var (
	// credentialName matches the name of a variable, or a key, that holds a credential.
	credentialName = regexp.MustCompile(`(?i)(token|secret|password|passwd|passphrase|credentials?|cookie|authorization|` +
		`(api|[_-])key|[._-](pass|pwd|pin|auth)|^(pass|pin|key|auth))$`)
	// publicKey matches the keys that hold a name, a path or a limit, which no target takes as a credential.
	publicKey = regexp.MustCompile(`^(name|checkout|extends)$|^(timeouts|lacks|lint\.(dir|tests|ruff)|docs)\b|\.script\.0$` +
		`|^stack\.(image|dockerfile|build_context|build_stage|platform|root|port|hide|state|shims|command\.0)\b|^services\.[^.]+\.(image|dockerfile|build_context|build_stage|platform|port|command\.0)$`)
	boolean = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|0|1)$`)
	// setting matches a port or a count, a duration, a version, and the words that switches commonly take.
	setting    = regexp.MustCompile(`(?i)^(\d{1,5}|\d+(ms|s|m|h)|v?\d+(\.\d+){1,2})$|` + commonWord.String())
	commonWord = regexp.MustCompile(`(?i)^(none|null|auto|localhost|local|docker|files|postgres|` +
		`dev|development|test|staging|prod|production|trace|debug|info|warn|warning|error)$`)
	shortCode  = regexp.MustCompile(`^\d{4,5}$`)
	folderName = regexp.MustCompile(`(?i)(^|_)(dir|root|home|folder)$`)
)

func (u use) credential() bool {
	return !boolean.MatchString(u.value) && !existingPath(u.value) && (credentialName.MatchString(u.name) || credentialName.MatchString(u.key))
}

// secret errs towards hiding: a value is secret, whatever its name, unless its key or its shape shows otherwise.
func (u use) secret() bool {
	public := publicKey.MatchString(u.key) || boolean.MatchString(u.value) || setting.MatchString(u.value) || net.ParseIP(u.value) != nil ||
		existingPath(u.value) || filepath.IsAbs(u.value) && folderName.MatchString(u.name)
	// In a header, a number that is not named as a port may be an access code.
	code := strings.Contains(u.key, "headers.") && shortCode.MatchString(u.value) && !machineName.MatchString(u.name)
	return !u.fallback && (u.credential() || code || !public)
}

// existingPath says whether the value is an absolute path on this machine, or a list with one, as PATH is.
func existingPath(value string) bool {
	return filepath.IsAbs(value) && slices.ContainsFunc(filepath.SplitList(value), func(path string) bool {
		_, err := os.Lstat(path)
		return filepath.IsAbs(path) && err == nil
	})
}

func secretsOf(uses []use) (secrets []string) {
	for _, u := range uses {
		isCheckout := slices.ContainsFunc(uses, func(other use) bool { return other.name == u.name && other.key == "checkout" })
		if u.secret() && !isCheckout && !slices.Contains(secrets, u.value) {
			secrets = append(secrets, u.value)
			// A target may print the password of a DSN by itself. One such as "postgres" hides nothing, and is a word of the evidence.
			secrets = append(secrets, slices.DeleteFunc(secret.Parts(u.value), commonWord.MatchString)...)
		}
	}
	return secrets
}

// Secrets are the values of the profile's variables, but for those that are plainly paths, ports or switches,
// and the credentials inside them.
func (p *Profile) Secrets() []string { return secretsOf(p.source.uses) }

// SecretsIn gives the Secrets of a profile that may not load, and whose error may quote a variable's value.
func SecretsIn(path string) []string {
	tree, err := readChain(path, nil)
	if err != nil {
		return nil // No variable has been read yet, but for the path in extends.
	}
	return secretsOf(usesIn(tree))
}

var (
	// machineKey matches the keys that say where a thing is or how it is reached, and not what it is.
	machineKey = regexp.MustCompile(`^(checkout|extends|lint\.ruff|(stack|services\.[^.]+)\.(image|port))$|(^|\.)headers\.|\.script\.0$|[._]PORT$`)
	// machineName matches the variables that differ between any two machines.
	machineName = regexp.MustCompile(`^(PATH|HOME|USER|LOGNAME|UID|GID|PWD|TMPDIR|HOSTNAME|(\w+_)?PORT|(?i:\w+_proxy))$`)
)

// Settings maps each variable that can change the target, or how it is judged, to its value. It leaves out
// credentials and what belongs to the machine. A value may still be a secret.
func (p *Profile) Settings() map[string]string {
	settings := map[string]string{}
	for _, u := range p.source.uses {
		if !u.credential() && !machineKey.MatchString(u.key) && !machineName.MatchString(u.name) {
			settings[u.name] = u.value
		}
	}
	return settings
}

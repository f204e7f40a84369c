package profile

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestWhichVariablesAreSecrets(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		lines, name, value string
		secret, setting    bool
	}{
		{`checkout: ${DIR}`, "DIR", dir, false, false},
		{"  env: {SRC: '${DIR}'}\ncheckout: ${DIR}", "DIR", ".", false, true},
		{`  image: ${IMAGE}`, "IMAGE", "thothii:pr-7", false, false},
		{`  port: ${P}`, "P", "8080", false, false},
		{`  env: {URL: "http://localhost:${API_PORT}"}`, "API_PORT", "8080", false, false},
		{`  env: {AUTH: "${USE_AUTH}"}`, "USE_AUTH", "true", false, true},
		{`  env: {MAX_TOKENS: "${MAX_TOKENS}"}`, "MAX_TOKENS", "4096", false, true},
		{`  env: {NODE_ENV: "${MODE}"}`, "MODE", "production", false, true},
		{`  env: {PATH: "${PATH}"}`, "PATH", "/nowhere:" + dir, false, false},
		{`  env: {DATA: "${DATA_DIR}"}`, "DATA_DIR", "/app/data", false, true},
		{`headers: {X-Mine: "${MINE}"}`, "MINE", "hunter", true, false},
		{`headers: {X-Mine: "${MINE}"}`, "MINE", "4821", true, false},
		{`  env: {COLOUR: "${COLOUR}"}`, "COLOUR", "hunter2", true, true},
		{`  env: {HOOK: "http://localhost${HOOK_PATH}"}`, "HOOK_PATH", "/hooks/x7Yq", true, true},
		{`  env: {CODE: "${CODE}"}`, "CODE", "482913", true, true},
		{`  env: {DB_PASSWORD: "${X}"}`, "X", "postgres", true, false},
		{`  env: {X: "${ADMIN_PIN}"}`, "ADMIN_PIN", "1234", true, false},
	} {
		t.Run(c.lines, func(t *testing.T) {
			g := NewWithT(t)
			t.Setenv(c.name, c.value)
			p := load(t, "stack:\n  command: [backend]\n"+c.lines+"\n")
			g.Expect(len(p.Secrets()) == 1).To(Equal(c.secret), "secrets: %q", p.Secrets())
			g.Expect(SecretsIn(p.Path())).To(Equal(p.Secrets()))
			g.Expect(p.Settings()[c.name] == c.value).To(Equal(c.setting), "settings: %q", p.Settings())
		})
	}
}

func TestTheCredentialInsideAVariableIsASecretByItself(t *testing.T) {
	for value, want := range map[string][]string{
		"postgresql://app:p%40ss+w@db/x":        {"p%40ss+w", "p@ss+w"},
		"postgresql://app:a/b#c@db/x":           {"a/b#c"},
		"postgresql://db/x?password=hunter2&a=": {"hunter2"},
		"host=db password='two words' user=app": {"two words"},
		"Server=db;Password=hunter2;Uid=app":    {"hunter2"},
		`{"user": "app", "password": "h2h2"}`:   {"h2h2"},
		"Bearer abc123":                         {"abc123"},
		"Basic YXBwOmh1bnRlcjI=":                {"YXBwOmh1bnRlcjI=", "hunter2"},
		"https://t0ken@git.example/x":           {"t0ken"},
		"postgresql://postgres:postgres@db/x":   nil,
	} {
		t.Setenv("DSN", value)
		secrets := load(t, "stack:\n  command: [backend]\n  env: {URL: '${DSN}'}\n").Secrets()
		NewWithT(t).Expect(secrets).To(ContainElements(append(want, value)))
		NewWithT(t).Expect(secrets).NotTo(ContainElement(BeElementOf("app", "db", "postgres")))
	}
}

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

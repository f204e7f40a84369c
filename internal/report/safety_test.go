package report

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestCredentialsAreFoundByTheirShape(t *testing.T) {
	for _, text := range []string{
		"postgres://app:HIDDEN@db:5432/x", "postgresql+psycopg://app:HID@DEN@db/x", "redis://:HIDDEN@cache",
		`{"url":"postgres:\/\/app:HIDDEN@db\/x"}`, "?db=postgres%3A%2F%2Fapp%3AHIDDEN%40db",
		"Authorization: Bearer HIDDEN", "authorization: Basic HIDDEN==", `{"Authorization":"HIDDEN"}`, `{\"authorization\":\"Bearer HIDDEN\"}`,
		"map[Authorization:[HIDDEN]]", "sent bearer HIDDEN.HIDDEN", "x=Bearer%20HIDDENHIDDEN", "Cookie: a=1; id=HIDDEN", "X-Api-Key: HIDDEN",
		"host=db password=HIDDEN user=app", "PGPASSWORD=HIDDEN psql", "/events?access_token=HIDDEN&x=1",
		`{"password": "a \" HIDDEN"}`, `{\"apiKey\":\"HIDDEN\"}`, "{'secret': 'HIDDEN'}",
		"password: HIDDEN", "db:\n  password: HID den DEN\n  user: app", "{ user: app, password: HIDDEN }",
		"password = HIDDEN", "Pwd=HIDDEN;Uid=a",
		"AWS_SECRET_ACCESS_KEY=HIDDEN", "export OPENAI_KEY='HIDDEN'", "SECRET_KEY_BASE: HIDDEN", "DB_PASS=HIDDEN", "DWH_PWD: HIDDEN",
		`{"secretAccessKey":"HIDDEN"}`, "private-key: HIDDEN", "DB_PASSWORD_PROD=HIDDEN", `:password => "HIDDEN"`, "passphrase:HIDDEN",
		"tht --password HIDDEN -v", `["--api-key","HIDDEN"]`, "<password>HIDDEN</password>", "?q=password%3DHIDDEN%26a", "curl -u app:HIDDEN x",
		"invalid token: HIDDEN", `{"log":"user: a\npassword: HIDDEN\nport: 1"}`, "app:HIDDEN@tcp(db)/x",
		"password=HID,DEN;HID", "password: $HIDden",
		"-----BEGIN RSA PRIVATE KEY-----\nHIDDEN\n-----END RSA PRIVATE KEY-----",
		"eyJHIDDENHIDDEN.eyJHIDDEN.HIDDEN", "sk-HIDDENHIDDENHIDDENHIDDEN",
	} {
		var c Cleaner
		if got := c.Text(text); strings.Contains(got, "HID") || strings.Contains(got, "DEN") || !strings.Contains(got, "[redacted]") {
			t.Errorf("%s became %s", text, got)
		} else if again := c.Text(got); again != got {
			t.Errorf("%s became %s the second time", got, again)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	var c Cleaner
	c.Hide("", " ", "1")
	for _, text := range []string{
		"GET http://127.0.0.1:8080/sessions/a@b", "SyntaxError: Unexpected token '<'", "password authentication failed for user app",
		`{"max_tokens":4096}`, `curl -H "Authorization: Bearer ${API_TOKEN}"`, "4.1 has 11 events, über\tall",
		"Unexpected token: punc", "token: expired", "password: is required", `{"token":null,"secret":false}`, "tokens: 12", "token_count=3",
		"PWD=/app OLDPWD=/", "pass: 26, fail: 0", "PASS: TestX", "bypass=on", `{"key":"F4"}`, "primary_key: id", "PASSWORD_FILE=/run/db",
		"error: --token is required", "tht --password --json", `{token: "{{session}}"}`, "password:\nnext line", "secret: {name: x}",
		"at Token::parse", "if token == other", "password: [redacted]", "SORT_KEY=name", "src/token.ts:12", "task-list-of-the-session-in-phase",
	} {
		if got := c.Text(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
	if got := c.Text("pin 1, then"); got != "pin [redacted], then" {
		t.Errorf("a short secret that stands alone gave %s", got)
	}
}

func TestASecretIsHiddenInEverySpelling(t *testing.T) {
	asJSON := func(s string) string {
		quoted, _ := json.Marshal(s)
		return string(quoted[1 : len(quoted)-1])
	}
	alphabet := []rune("abXY09 /\\\"'&<>%+@:=?#.$*()[]{}|\t\né€😀")
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		secret := "Qq"
		for range 2 + random.IntN(10) {
			secret += string(alphabet[random.IntN(len(alphabet))])
		}
		secret += "Zz"
		var c Cleaner
		c.Hide(secret)
		for _, spelling := range []string{
			secret, url.QueryEscape(secret), url.PathEscape(secret), url.QueryEscape(url.PathEscape(secret)), url.User(secret).String(),
			asJSON(secret), asJSON(asJSON(secret)), strings.ReplaceAll(asJSON(secret), "/", `\/`), html.EscapeString(secret),
			strings.Trim(fmt.Sprintf("%q", secret), `"`),
		} {
			if got := c.Text("before " + spelling + " after"); got != "before [redacted] after" {
				t.Fatalf("%q, spelled %q, became %q", secret, spelling, got)
			}
		}
	}
}

func TestOverlappingSecretsLeaveNothing(t *testing.T) {
	var c Cleaner
	c.Hide("abcdef", "defghi", "abcd")
	if got := c.Text("<abcdefghi>"); got != "<[redacted]>" {
		t.Errorf("got %s", got)
	}
}

func TestCleaningAResultSparesItsIdentity(t *testing.T) {
	var c Cleaner
	c.Hide("hunter2", "fail", "5.1/fails", "postgres", "fault")
	original := sample("hunter2", catalog.Shard{}).Findings[1].Checks[0].Runs[0]
	original.Expected, original.Reason, original.LookAt = "hunter2", "hunter2", "hunter2"
	cleaned := c.Result(original)
	if stored, _ := json.Marshal(cleaned); strings.Contains(string(stored), "hunter2") {
		t.Errorf("the secret is in %s", stored)
	}
	if cleaned.Check != "5.1/fails" || cleaned.Status != verdict.Fail || cleaned.Storage != "postgres" || cleaned.Timeline[2].Lane != "fault" {
		t.Errorf("the result was corrupted: %+v", cleaned)
	}
	if original.Timeline[1].Text != "hunter2" {
		t.Error("the original was changed")
	}
}

func TestDefusingTwiceChangesNothing(t *testing.T) {
	if once := Defuse(hostile); Defuse(once) != once {
		t.Errorf("%q became %q", once, Defuse(once))
	}
}

package secret

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestASecretIsHiddenAnywhereInBase64(t *testing.T) {
	var known Known
	known.Add("hunter2???hunter2")
	for _, user := range []string{"", "a:", "ab:", "abc:"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			got := known.Redact(encoding.EncodeToString([]byte(user + "hunter2???hunter2@db")))
			if left := strings.Replace(got, Redacted, "", 1); left == got || len(left) > 12 {
				t.Errorf("after %q: got %s", user, got)
			}
		}
	}
}

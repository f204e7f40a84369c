package steady

import (
	"strings"
	"testing"
)

func TestKeyKeepsWhatMatters(t *testing.T) {
	cut := func(text string) string { return text[:200] + "… " + Mark(text) }
	long := strings.Repeat(" and so on", 30)
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"pid 412 lives after 1m2.5s", "pid 77 lives after 900ms", true},
		{"0b0e7d5c-12ab-4c1e-9a3f-0123456789ab on 127.0.0.1:40123", "ffee7d5c-99ab-4c1e-8a3f-0123456789cd on 127.0.0.1:35001", true},
		{"at 2030-06-15T01:02:03.4Z", "at 2030-06-16T04:05:06Z", true},
		{`{"pid":12,"port":5432}`, `{"pid":4567,"port":20417}`, true},
		{cut("pid 7" + long), cut("pid 71234" + long), true},
		{cut(long), cut(long + ", and one more"), false},
		{"resume answered 200", "resume answered 500", false},
		{"5 events", "4 events", false},
		{"1000 errors", "9000 errors", false},
		{"pids 41, 42 live", "pids 41, 42, 43 live", false},
		{"a.py:1200", "a.py:1300", false},
	} {
		if (Key(c.a) == Key(c.b)) != c.same || Text(Text(c.a)) != Text(c.a) {
			t.Errorf("%q against %q: same should be %v", Key(c.a), Key(c.b), c.same)
		}
	}
}

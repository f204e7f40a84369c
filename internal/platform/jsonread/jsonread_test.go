package jsonread

import "testing"

func TestRead(t *testing.T) {
	document := Loose(`{"id": 9007199254740993, "n": 2, "ok": false, "payload": "{\"a\": [1, 2]}", "log": "now in phase 4",
		"rows": [{"doc": "{\"t\": \"x\"}"}, {"doc": "{\"t\": \"y\"}"}]}`)
	for expression, want := range map[string]string{
		`$.id`:                    `9007199254740993`,
		`$.payload | $.a[1]`:      `2`,
		`$.rows[*].doc | $.t`:     `["x","y"]`,
		`$.absent[*]`:             `[]`,
		`$.log | /phase (\d)/`:    `"4"`,
		`@.ok == false`:           `true`,
		`@.n > 2 || @.ok == true`: `false`,
		`@.n == 2`:                `true`,
		`$.absent`:                `error: $.absent selects nothing`,
		`$.log | $.a`:             `error: $.log gives a string that is not JSON`,
	} {
		value, err := Read(expression, document)
		got := JSON(value)
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != want {
			t.Errorf("%s gave %s, want %s", expression, got, want)
		}
	}
}

func TestParseRefusesTrailingText(t *testing.T) {
	for _, text := range []string{``, `{} x`, `{}{}`, `{"a":`} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q parsed", text)
		}
	}
}

package browser_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/browser"
)

// masksSecrets shows two secrets of the same width in turn. A picture that tells them apart has leaked.
func masksSecrets(t *testing.T, page *browser.Page, _ string) {
	ctx, secrets := t.Context(), []string{"aaaa1111", "bbbb2222"}
	show := func(markup, secret string) {
		markup = strings.NewReplacer("SECRET", secret, "FIRST", secret[:4], "REST", secret[4:]).Replace(markup)
		must(t, page.Eval(ctx, fmt.Sprintf(`document.body.setHTMLUnsafe(%q); document.body.style.font = "16px monospace";
			document.querySelector("[data-type]")?.setRangeText(%q); document.querySelector("#far")?.scrollIntoView();
			document.querySelector("iframe")?.contentDocument.body.append(%[2]q)`, markup, secret), nil))
	}
	shoot := func(hidden []string) []byte {
		picture, err := page.Screenshot(ctx, hidden)
		must(t, err)
		return picture
	}
	for _, markup := range []string{
		`<p>the key is SECRET</p>`, `<b>FIRST</b><span>REST</span>`, `<p style="text-transform: uppercase">SECRET</p>`,
		`<input value=SECRET>`, `<input data-type>`, `<input placeholder=SECRET>`, `<textarea>SECRET</textarea>`,
		`<select style="font: inherit"><option>SECRET</select>`, `<style>p::after {content: "SECRET"}</style><p>`,
		`<div><template shadowrootmode=closed>SECRET</template></div>`, `<iframe></iframe>`,
		`<p style="margin-top: 3000px" id=far>SECRET</p><p style="position: fixed; top: 0">SECRET</p>`,
	} {
		show(markup, secrets[0])
		plain, masked := shoot(nil), shoot(secrets)
		if !bytes.Equal(plain, shoot(nil)) {
			t.Errorf("masking has changed the page %s", markup)
		}
		show(markup, secrets[1])
		if bytes.Equal(plain, shoot(nil)) || !bytes.Equal(masked, shoot(secrets)) {
			t.Errorf("%s shows no secret to begin with, or still does", markup)
		}
	}
	show(`<p>SECRET</p><p>F4</p>`, secrets[0])
	atF4 := shoot(secrets)
	if show(`<p>SECRET</p><p>F5</p>`, secrets[0]); bytes.Equal(atF4, shoot(secrets)) {
		t.Error("the rest of the page is masked too")
	}
}

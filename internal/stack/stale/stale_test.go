package stale

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
)

// Each script starts with a correct build that is an hour old, in the folder app.
// Files made within one tick of the file system's clock get the same time, so tick waits for the next.
const start = `clock=$PWD/clock
tick() { touch "$clock"; until touch "$clock.now"; [ -n "$(find "$clock.now" -newer "$clock")" ]; do :; done; }
mkdir -p app/src; cd app; echo 1 >src/a.ts; echo 1 >src/b.ts; tick; mkdir dist; echo 1 >dist/a.js; echo 1 >dist/b.js
touch -t 202001010000 src/*; touch -t 202001010100 dist/b.js; touch -t 202001010101 dist/a.js
commit() { git init -q; git add .; git -c user.name=x -c user.email=x@localhost commit -qm x; }
later() { touch -r "$1" -d '+1 second' "$2"; }
`

func TestFind(t *testing.T) {
	if exec.Command("touch", "--version").Run() != nil {
		t.Skip("the scripts need GNU's touch")
	}
	const install = `mkdir -p tht .venv/lib/python3/site-packages/tht; echo 1 >tht/cli.py; cd .venv/lib/python3/site-packages
		mkdir tht.dist-info; echo 1 >tht/cli.py; echo tht/cli.py,sha,2 >tht.dist-info/RECORD
		echo "{\"url\": \"file://$OLDPWD\"}" >tht.dist-info/direct_url.json; cd "$OLDPWD"; `
	for name, c := range map[string]struct{ script, want string }{
		"a correct build":              {"", ""},
		"an edit":                      {"echo 2 >src/b.ts", "dist/a.js src/b.ts"},
		"an edit just after the build": {"touch dist/a.js; later dist/a.js src/b.ts", "dist/a.js src/b.ts"},
		"an incremental build":         {"touch src/b.ts; later src/b.ts dist/b.js", ""},
		"a log in the output":          {"touch src/b.ts; later src/b.ts dist/out.log", "dist/a.js src/b.ts"},
		"a test, and notes":            {"touch src/a.test.ts src/README.md src/.a.ts.swp", ""},
		"a page built for the backend": {`mkdir -p web/src public; echo 'outDir: "../public"' >web/vite.config.ts; touch web/src/x.vue
			touch -t 202001010000 public/index.html`, "public/index.html web/src/x.vue"},
		"no src":                             {"mv src routes; touch routes/b.ts", "dist/a.js routes/b.ts"},
		"a dependency":                       {"mkdir -p node_modules/x; mv src dist node_modules/x; touch node_modules/x/src/a.ts", ""},
		"a fresh clone":                      {"commit; cd ..; mv app old; git clone -q old app; cd app; later dist/b.js src/b.ts", ""},
		"an edit in a fresh clone":           {"commit; cd ..; mv app old; git clone -q old app; cd app; tick; echo 2 >src/b.ts", "src/b.ts"},
		"a pull":                             {"commit; touch dist/a.js; later dist/a.js src/b.ts", ""},
		"a copy, the output first":           {"cd ..; mv app old; mkdir app; cp -r old/dist app; tick; cp -r old/src app", ""},
		"an edit in a copy that keeps times": {"touch dist/*; tick; cd ..; mv app old; cp -a old app; echo 2 >app/src/b.ts", "src/b.ts"},
		"a new folder of sources":            {"touch dist/*; tick; mkdir src/new; touch src/new/c.ts", "src/new/c.ts"},
		"an installed package":               {install + "touch tht/cli.py", ""},
		"an edit after an install":           {install + "echo 2 >tht/cli.py", "site-packages/tht/cli.py tht/cli.py"},
	} {
		t.Run(name, func(t *testing.T) {
			g, cmd := NewWithT(t), exec.Command("sh", "-ec", start+c.script)
			cmd.Dir = t.TempDir()
			g.Expect(cmd.CombinedOutput()).To(BeEmpty())
			found := Find(t.Context(), cmd.Dir+"/app", nil)
			if c.want == "" {
				g.Expect(found).To(BeEmpty())
				return
			}
			g.Expect(found).To(HaveLen(1))
			g.Expect(found[0].Newest + " " + found[0].Source).To(HaveSuffix(c.want))
		})
	}
}

package engine

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestBaseImages(t *testing.T) {
	dockerfile := "\ufeffARG TAG=20 BASE\r\n# FROM commented\r\nfrom --platform=$BUILDPLATFORM \\\r\n# note\r\n  node:${TAG} AS Build\r\n" +
		"ARG TAG=late\nRUN python3 <<'EOF'\nfrom os import path\nEOF\nRUN echo '1 <<SHIFT'\n" +
		"FROM ${BASE:-debian} AS tests\nCOPY --from=0 /a /a\nCOPY --link --from=tools:1 /b /b\n" +
		"FROM python AS python\nFROM scratch AS empty-amd64\n" +
		"FROM empty-$TARGETARCH\nRUN --mount=type=bind,from=uv:$TAG,target=/u tool --from=no\nCOPY --from=build /a /a\nCOPY --from=python /a /a"
	node := base{"node:20", "linux/arm64"}
	for _, c := range []struct {
		target   string
		buildKit bool
		args     map[string]string
		want     []base
	}{
		{"", true, nil, []base{{name: "uv:20"}, node, {name: "python"}}},
		{"", false, nil, []base{node, {name: "debian"}, {name: "tools:1"}, {name: "python"}, {name: "uv:20"}}},
		{"TESTS", true, map[string]string{"TAG": "22", "BASE": "mine"}, []base{{name: "mine"}, {"node:22", "linux/arm64"}, {name: "tools:1"}}},
		{"build", false, nil, []base{node}},
	} {
		all := stages(dockerfile, c.args, map[string]string{"BUILDPLATFORM": "linux/arm64", "TARGETARCH": "amd64"})
		NewWithT(t).Expect(baseImages(all, c.target, c.buildKit)).To(Equal(c.want), "%+v", c)
	}
	_, err := baseImages(stages(dockerfile, nil, nil), "prod", true)
	NewWithT(t).Expect(err).To(MatchError(ErrNoStage))
}

func TestNeedsBuildKit(t *testing.T) {
	for dockerfile, want := range map[string]string{
		"FROM a\n\nRUN \\\n --mount=type=cache,target=/c b":         "line 3 has RUN --mount",
		"FROM a\nCOPY --chown=1 --chmod=755 a b":                    "line 2 has COPY --chmod",
		"FROM a\nCOPY <<-END /a\n\tx\n\tEND\n":                      "line 2 has a heredoc",
		"FROM --platform=$BUILDPLATFORM a":                          "line 1 has FROM --platform",
		"FROM --platform=linux/amd64 a\nRUN npm i --link\n# <<EOF ": "",
	} {
		NewWithT(t).Expect(needsBuildKit(dockerfile)).To(Equal(want), dockerfile)
	}
}

func TestAStageHasTheInstructionsOfThoseThatItIsBuiltOn(t *testing.T) {
	var got [][]string
	for _, it := range StageInstructions(
		"FROM a AS base\nenv OLD a b\nFROM b\nUSER b\nFROM base\nENV A=1 B=\"2 3\"\nCMD [\"x, y\", \"z\"]", "") {
		got = append(got, append([]string{it.Name}, it.Words...))
	}
	NewWithT(t).Expect(got).To(Equal([][]string{
		{"FROM", "a", "AS", "base"}, {"ENV", "OLD=a b"}, {"FROM", "base"}, {"ENV", "A=1", `B="2 3"`}, {"CMD", "x, y", "z"},
	}))
}

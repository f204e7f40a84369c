package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// dockerFolder makes a configuration folder, which is also first on PATH, the user's.
func dockerFolder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		NewWithT(t).Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755)).To(Succeed())
	}
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func TestTheEngineIsChosenAsDockerChoosesIt(t *testing.T) {
	g := NewWithT(t)
	id := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }
	dir := dockerFolder(t, map[string]string{
		"config.json": `{"currentContext": "colima"}`,
		"contexts/meta/" + id("colima") + "/meta.json": `{"Endpoints": {"docker": {"Host": "unix:///colima.sock"}}}`,
		"contexts/meta/" + id("tls") + "/meta.json":    `{"Endpoints": {"docker": {"Host": "tcp://127.0.0.1:2376"}}}`,
		"contexts/tls/" + id("tls") + "/docker/ca.pem": "",
	})
	for _, c := range []struct{ host, context, want, certs string }{
		{"", "", "unix:///colima.sock", ""},
		{"", "default", "unix:///var/run/docker.sock", ""},
		{"", "tls", "tcp://127.0.0.1:2376", filepath.Join(dir, "contexts/tls", id("tls"), "docker")},
		{"unix:///mine.sock", "tls", "unix:///mine.sock", ""},
	} {
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("DOCKER_CONTEXT", c.context)
		found, err := findEndpoint()
		g.Expect([]any{found.host, found.certs, err}).To(Equal([]any{c.want, c.certs, nil}))
	}
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "gone")
	_, err := findEndpoint()
	g.Expect(err).To(MatchError(ContainSubstring(`context "gone"`)))
}

func TestOnlyTheImagesOwnRegistryIsAskedFor(t *testing.T) {
	g := NewWithT(t)
	dockerFolder(t, map[string]string{
		"config.json": `{"credHelpers": {"helped.test": "good", "broken.test": "bad"}, "auths": {
			"https://index.docker.io/v1/": {"auth": "aHViOnB3"}, "https://broken.test": {"auth": "ZmlsZTpwdw=="}}}`,
		"docker-credential-good": "#!/bin/sh\necho '{\"Username\": \"helper\", \"Secret\": \"pw\"}'\n",
		"docker-credential-bad":  "#!/bin/sh\necho the keychain is locked; exit 1\n",
	})
	for image, user := range map[string]string{"node:22": "hub", "helped.test/a/b:1": "helper", "broken.test/a": "file", "other.test/a": ""} {
		encoded, err := registryAuth(t.Context(), image)
		login, _ := base64.URLEncoding.DecodeString(encoded)
		if user == "" {
			g.Expect(string(login)).NotTo(ContainSubstring("pw"))
		} else {
			g.Expect(string(login)).To(ContainSubstring(`"username":%q,"password":"pw"`, user))
		}
		if user == "file" {
			g.Expect(err).To(MatchError(ContainSubstring("the keychain is locked")))
		} else {
			g.Expect(err).NotTo(HaveOccurred())
		}
	}
}

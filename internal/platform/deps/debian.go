package deps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

func isDebian() bool {
	text, _ := os.ReadFile("/etc/os-release")
	return slices.Contains(strings.Fields(string(text)), "ID=debian")
}

func canInstall() bool { return os.Getuid() == 0 && isDebian() }

func aptInstall(packages []string) []string {
	return append([]string{"apt-get", "install", "--yes", "--no-install-recommends"}, packages...)
}

func installHint(packages []string) string {
	return fmt.Sprintf("this machine lacks %s. On Debian: sudo %s", strings.Join(packages, ", "), strings.Join(aptInstall(packages), " "))
}

// installPackages installs Debian's packages for root on Debian, and names them for anyone else.
func installPackages(ctx context.Context, note func(string), packages ...string) error {
	if len(packages) == 0 {
		return nil
	}
	if !canInstall() {
		return errors.New(installHint(packages))
	}
	note("Installing " + strings.Join(packages, ", ") + " from Debian.")
	allow, err := forbidDaemons()
	if err != nil {
		return err
	}
	defer allow()
	// An unrelated source that is out of reach fails the update. If ours did too, the install says so.
	_ = run(ctx, "", "apt-get", "update")
	return run(ctx, "", append([]string{"env", "DEBIAN_FRONTEND=noninteractive"}, aptInstall(packages)...)...)
}

// forbidDaemons keeps a package from starting its service, unless the machine has a policy of its own.
func forbidDaemons() (allow func(), err error) {
	const policy = "/usr/sbin/policy-rc.d"
	if _, err := os.Lstat(policy); err == nil {
		return func() {}, nil
	}
	return func() { _ = os.Remove(policy) }, os.WriteFile(policy, []byte("#!/bin/sh\nexit 101\n"), 0o755)
}

package browser_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/browser"
)

// inOwnNetwork runs the test again in a new network namespace, and reports whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	t.Helper()
	if os.Getenv("IN_OWN_NETWORK") != "" {
		configure(t, "lo", unix.SIOCSIFFLAGS, func(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP) })
		return true
	}
	var output strings.Builder
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.timeout", "2m")
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), "IN_OWN_NETWORK=1"), &output, &output
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if err := again.Start(); err != nil {
		t.Skipf("only root can make a network namespace: %v", err)
	}
	if err := again.Wait(); err != nil {
		t.Errorf("%v\n%s", err, &output)
	}
	return false
}

func configure(t *testing.T, name string, request uint, set func(*unix.Ifreq)) {
	t.Helper()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(t, err)
	defer func() { _ = unix.Close(socket) }()
	setting, err := unix.NewIfreq(name)
	must(t, err)
	set(setting)
	must(t, unix.IoctlIfreq(socket, request, setting))
}

// Chromium opens six connections to a server, so the rest of these requests wait for one.
const crowded = `<script>window.got = 0; for (let i = 0; i < 10; i++) fetch("/part?" + i).then(r => r.text()).then(() => got++)</script>`

func TestALoadThatTheNetworkSpoilsIsMadeAgain(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	b, err := browser.LaunchAny(t.Context())
	must(t, err)
	defer b.Close()
	var addresses atomic.Int32
	for _, spoilt := range []int32{1, 100} {
		page, err := b.NewPage(t.Context(), nil)
		must(t, err)
		var loads atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				loads.Add(1)
				_, _ = io.WriteString(w, crowded)
			}
			for r.URL.Path == "/part" && loads.Load() <= spoilt && page.Dropped() == nil && r.Context().Err() == nil {
				n := addresses.Add(1)
				configure(t, "lo:1", unix.SIOCSIFADDR, func(r *unix.Ifreq) { _ = r.SetInet4Addr([]byte{192, 0, 2, byte(n%200 + 1)}) })
				time.Sleep(100 * time.Millisecond)
			}
		}))
		must(t, page.Confine(t.Context(), []string{server.URL}))
		err = page.Load(t.Context(), server.URL, 200*time.Millisecond)
		var got int
		must(t, page.Eval(t.Context(), "window.got", &got))
		calls, _ := page.Calls(t.Context())
		if spoilt == 1 && (err != nil || loads.Load() < 2 || got != 10 || len(calls) != 10 || len(page.Problems()) > 0) {
			t.Errorf("after %d loads the page has %d parts, %d calls and the problems %q: %v", loads.Load(), got, len(calls), page.Problems(), err)
		}
		if asked := len(page.Requests("/")); asked != 1 {
			t.Errorf("the page is listed as asked for %d times, and only the last load counts", asked)
		}
		if spoilt > 1 && !strings.Contains(fmt.Sprint(err), "because this machine's network changed") {
			t.Errorf("a network that keeps changing gave %v after %d loads", err, loads.Load())
		}
		page.Close()
		server.Close()
	}
}

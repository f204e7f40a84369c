// Package browser drives a headless Chromium that can reach nothing but 127.0.0.1.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chromedp/chromedp"

	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

// Browser is one Chromium process. It dies with the process that launched it.
type Browser struct {
	ctx  context.Context
	stop func()
}

// LaunchAny tries each browser of this machine until one starts. One that has no usable sandbox, as on Ubuntu 24.04,
// is passed over, and never started without it.
func LaunchAny(ctx context.Context) (*Browser, error) {
	paths, failures := tools.FindAll("chromium")
	for _, path := range paths {
		b, err := Launch(ctx, path)
		if err == nil || ctx.Err() != nil {
			return b, err
		}
		failures = errors.Join(failures, err)
	}
	if len(paths) > 0 {
		return nil, fmt.Errorf("no browser starts; install Google Chrome, or name another in THOTHCHECK_CHROMIUM:\n%w", failures)
	}
	return nil, failures
}

// Launch starts Chromium. ctx limits only the start: the browser lives until Close.
func Launch(ctx context.Context, chromiumPath string) (*Browser, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromiumPath),
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		// Each page would otherwise start renderers for a toolbar that nobody sees, and a spare one.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,"+
			"PreloadTopChromeWebUI,SpareRendererForSitePerProcess"),
		// Chromium will not start its sandbox as root. Everyone else keeps it.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// A stack's ports are new in each run, so a backend's list of the origins that it allows cannot hold the page's.
		chromedp.Flag("disable-web-security", true),
		// The resolver's rules cover addresses written as numbers too. A proxy would bypass them,
		// and so would WebRTC's own UDP.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(ctx), options...)
	quiet := func(string, ...any) {}
	root, stopRoot := chromedp.NewContext(allocator, chromedp.WithErrorf(quiet), chromedp.WithLogf(quiet))
	b := &Browser{ctx: root, stop: func() { stopRoot(); stopAllocator() }}
	if err := start(ctx, root, stopAllocator); err != nil {
		b.Close()
		return nil, fmt.Errorf("starting %s: %w", chromiumPath, err)
	}
	return b, nil
}

// start makes the first call on target, which ties a browser's or a tab's life to that context.
// So ctx cannot be passed down, and aborts it from outside instead.
func start(ctx, target context.Context, abort func()) error {
	disarm := context.AfterFunc(ctx, abort)
	err := chromedp.Do(target)
	if !disarm() {
		return context.Cause(ctx)
	}
	return err
}

// Close ends Chromium and removes its profile folder.
func (b *Browser) Close() {
	b.stop()
}

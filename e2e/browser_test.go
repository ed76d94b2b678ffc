//go:build e2e

package e2e

// This file drives headless Chromium for the tests of the two pages.

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const (
	visionToken  = "kq7Zr2mXw9Lp4TnB8vYc"
	physicsToken = "Hd3sF6jUa1eGo5RiN0xW"
	twoTenants   = "vision " + visionToken + "\nphysics " + physicsToken
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab starts a browser. The test fails if a page requests anything outside origin, or if its console shows an error or
// warning that contains none of the expected strings.
func openTab(t *testing.T, origin string, expected ...string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(must(exec.LookPath("chromium"))), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1240, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(time.Minute))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var watchers sync.WaitGroup
	watchers.Go(func() {
		for m, err := range messages {
			isExpected := slices.ContainsFunc(expected, func(words string) bool { return strings.Contains(m.Text, words) })
			if err == nil && !isExpected && (m.IsException() || m.Type == "error" || m.Type == "warning") {
				t.Errorf("the console has %s", m)
			}
		}
	})
	var seen int
	watchers.Go(func() {
		for r, err := range requests {
			if err != nil {
				return
			}
			seen++
			if !strings.HasPrefix(strings.TrimPrefix(r.Request.URL, "blob:"), origin+"/") {
				t.Errorf("the page asked for %s", r.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		watchers.Wait()
		if seen == 0 {
			t.Error("no request was seen")
		}
	})
	return tab{t, ctx}
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// tryEvaluate returns the value of a script, in which `e` is the first element that a selector matches.
func tryEvaluate[T any](b tab, selector, script string) (T, error) {
	query := fmt.Sprintf(`(e => %s)(document.querySelector(%s))`, script, must(json.Marshal(selector)))
	return chromedp.Run(b.ctx, chromedp.Evaluate[T](query))
}

func evaluate[T any](b tab, selector, script string) T {
	b.t.Helper()
	value, err := tryEvaluate[T](b, selector, script)
	if err != nil {
		b.t.Fatalf("%s of %s: %v", script, selector, err)
	}
	return value
}

const visibleText = `e?.checkVisibility() ? e.innerText : ""`

func (b tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, selector, visibleText)
}

// expect waits until an element's visible text contains all of the words.
func (b tab) expect(selector string, words ...string) {
	b.t.Helper()
	var text string
	var err error
	defer func() {
		if b.t.Failed() {
			b.t.Logf("%s has: %s (error: %v)", selector, text, err)
		}
	}()
	servertest.Eventually(b.t, fmt.Sprintf("%s has %q", selector, words), func() bool {
		// A script fails if the tab navigates while it runs, so an error only means trying again.
		text, err = tryEvaluate[string](b, selector, visibleText)
		return err == nil && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) })
	})
}

func (b tab) expectWithout(selector string, words ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, word := range words {
		if strings.Contains(text, word) {
			b.t.Errorf("%s has %q:\n%s", selector, word, text)
		}
	}
}

// expectInViewport checks that all of an element is within the window, without scrolling.
func (b tab) expectInViewport(selector string) {
	b.t.Helper()
	const script = `(r => r.width > 0 && r.left >= 0 && r.top >= 0 && r.right <= innerWidth && r.bottom <= innerHeight + 1)`
	if !evaluate[bool](b, selector, script+`(e.getBoundingClientRect())`) {
		b.t.Errorf("%s is out of sight, at %s", selector, evaluate[string](b, selector, `JSON.stringify(e.getBoundingClientRect())`))
	}
}

// expectNoSideScroll checks that nothing is wider than the window. Matrices are exempt, since they scroll by themselves.
func (b tab) expectNoSideScroll() {
	b.t.Helper()
	const script = `[...e.querySelectorAll(":not(.grids *)")].find(x => x.getBoundingClientRect().right > innerWidth)?.outerHTML ??
		(document.documentElement.scrollWidth > innerWidth ? "some text" : "")`
	if wide := evaluate[string](b, "body", script); wide != "" {
		b.t.Errorf("at %s this passes the window's edge: %.300s", evaluate[string](b, "body", "location.href"), wide)
	}
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// enter replaces a field's text by typing.
func (b tab) enter(selector, text string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector), chromedp.NodeVisible))
	evaluate[bool](b, selector, `(e.select(), document.execCommand("delete"))`)
	b.do(chromedp.KeyEvent(text))
}

// pick chooses from a list by typing the option.
func (b tab) pick(selector, option string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), option))
}

func (b tab) upload(selector, path string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector+" [type=file]"), []string{path}, chromedp.NodeVisible))
}

// download clicks a link, waits for the browser to save a file of this name, and returns its bytes.
func (b tab) download(selector, name string) string {
	b.t.Helper()
	folder := b.t.TempDir()
	must(chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder}))
	b.click(selector)
	servertest.Eventually(b.t, name+" is saved", func() bool {
		saved := must(os.ReadDir(folder))
		return len(saved) == 1 && saved[0].Name() == name
	})
	return read(filepath.Join(folder, name))
}

func (b tab) logIn(token string) {
	b.t.Helper()
	b.enter("#token", token)
	b.click("#sign-in button")
}

func (b tab) usePhone() { b.do(chromedp.EmulateViewport(390, 800)) }

func (b tab) useScheme(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
}

// screenshot saves the page in both colour schemes.
func (b tab) screenshot(name string) {
	for _, scheme := range []string{"dark", "light"} {
		b.useScheme(scheme)
		image := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		write(b.t, filepath.Join(inCheckout("bin/screenshots"), name+"-"+scheme+".png"), string(image))
	}
}

// startPrefixProxy serves each server under its path prefix, and nothing else. It answers 502 for one that has stopped.
func startPrefixProxy(t *testing.T, servers map[string]string) string {
	routes := http.NewServeMux()
	for prefix, address := range servers {
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(address)))
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		routes.Handle(prefix+"/", http.StripPrefix(prefix, proxy))
	}
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

// startServerProcess runs bin/linalgd as its own process, so that a test can kill it.
func startServerProcess(t *testing.T) *replica {
	address := freeAddress()
	r := &replica{Client: servertest.NewClient(t, "http://"+address), shell: newShell(t),
		flags: []string{"--listen", address, "--devices", "cpu", "--host-memory", "256MiB", "--device-memory", "256MiB"}}
	r.start()
	return r
}

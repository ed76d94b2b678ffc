//go:build e2e

package e2e

// These tests use the status page in Chromium, and the login that it shares with /docs.

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestStatusPageIsLive(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	page := openTab(t, s.URL)
	page.do(chromedp.Navigate(s.URL))
	page.expect("#health", "2 of 2 devices ready")
	page.expect("#errors", "None")

	s.Set("cpu1", servertest.Hold, true)
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() { s.Post("gemm?device=cpu1", `{"a": [[2]], "b": [[3]]}`) })
	}
	page.expect("#devices > :nth-child(2)", "cpu1", "2 of 2, 1 queued")
	page.expect("#jobs", "running", "queued")
	s.Set("cpu1", servertest.Hold, false)
	callers.Wait()
	page.expect("#throughput > :first-child .figure", "3")
	page.expect("#devices > :nth-child(2)", "0 of 2, 0 queued")

	const markup = "<img src=x><b>bold</b>"
	s.Post("potrf", `{"a": [[1]], "`+markup+`": 1}`)
	s.Set("cpu0", servertest.Fail, true)
	fault := s.Post("gemm?device=cpu0", `{"a": [[2]], "b": [[3]]}`).Problem()
	page.expect("#errors", markup, fault.Job, "device_error", fault.CUDA.Call, fault.CUDA.Status)
	page.screenshot("status")

	page.usePhone()
	page.expectNoSideScroll()
	page.expect("#errors .cause div", fault.Detail)
	page.expect("#jobs td.state", "failed")
	page.screenshot("status-phone")
}

func TestStatusPageShowsARunningPlansOperations(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	s.Set("cpu0", servertest.Hold, true)
	s.Post("jobs", `{"inputs": {"k": [[4]]}, "outputs": ["s"], "steps": [{"op": "gemm", "in": {"a": "k", "b": "k"}, "out": {"c": "p"}},
		{"op": "potrf", "in": {"a": "p"}, "out": {"factor": "l"}}, {"op": "gemm", "in": {"a": "l", "b": "l"}, "out": {"c": "s"}}]}`)
	page := openTab(t, s.URL)
	page.do(chromedp.Navigate(s.URL))
	page.expect("#jobs tbody tr", "running", "gemm, potrf")
	s.Set("cpu0", servertest.Hold, false)
	page.expect("#jobs tbody tr", "succeeded", "gemm, potrf (3 steps)")
}

func TestStatusPageSaysWhenASelectionPausesIt(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	first := s.Post("potrf", "[[1]]").Job().ID
	page := openTab(t, s.URL)
	page.do(chromedp.Navigate(s.URL))
	page.expect("#jobs", first)
	page.expectWithout("body", "paused")

	page.do(chromedp.DoubleClick(chromedp.CSS("#jobs td code")))
	page.expect("#paused", "paused")
	page.expectInViewport("#paused")
	second := s.Post("potrf", "[[-1]]").Problem().Job
	page.expect("#errors", second)
	if selected := evaluate[string](page, "body", "getSelection().toString()"); strings.TrimSpace(selected) != first {
		t.Errorf("after an update the selection is %q", selected)
	}
	page.screenshot("status-paused")
	page.click("#paused button")
	page.expect("#jobs", second)
	page.expectWithout("body", "paused")
}

func TestStatusPageShowsDevicesAsUnknownWhenTheServerStops(t *testing.T) {
	s := startServerProcess(t)
	s.Post("potrf", "[[1]]")
	page := openTab(t, s.URL, "net::ERR_")
	page.do(chromedp.Navigate(s.URL))
	page.expect("#devices", "cpu0", "healthy")
	page.do(chromedp.DoubleClick(chromedp.CSS("#devices .badge")))
	s.stop(syscall.SIGKILL)
	page.expect("#notice", "cannot be reached", "last answer")
	page.expect("#devices", "cpu0", "unknown")
	page.expectWithout("body", "healthy", "ready")
	page.screenshot("status-down")
	s.start()
	page.expect("#devices", "healthy")
	page.expectWithout("body", "cannot be reached")
}

func TestStatusPageShowsATenantItsOwnJobs(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: twoTenants})
	vision := s.As(visionToken).Post("potrf", "[[-1]]").Problem().Job
	physics := s.As(physicsToken).Post("gesv", `{"a": [[0]], "b": [1]}`).Problem().Job
	page := openTab(t, s.URL, "status of 401")
	page.do(chromedp.Navigate(s.URL))
	page.expect("#sign-in", "It is kept until you log out")
	page.logIn("wrong")
	page.expect("#sign-in", "not one of this server's")
	for _, c := range []struct{ token, name, own, other string }{
		{visionToken, "vision", vision, physics}, {physicsToken, "physics", physics, vision},
	} {
		page.logIn(c.token)
		page.expect("body", c.name, c.own)
		page.expectWithout("body", c.other)
		page.click("#log-out")
		page.expectWithout("body", c.name, c.own)
	}
}

func TestStatusPageShowsAFleet(t *testing.T) {
	f := startFleet(t)
	a, b := f.replicas[0], f.replicas[1]
	failed := b.Post("potrf", "[[-1]]").Problem().Job
	page := openTab(t, a.URL, "net::ERR_")
	page.do(chromedp.Navigate(a.URL))
	page.expect("main", "a / cpu0", "b / cpu0", "c / cpu0", failed)
	b.stop(syscall.SIGKILL)
	page.expect("#health", "no answer from b")
	page.screenshot("fleet")
	a.stop(syscall.SIGKILL)
	page.expect("#notice", "cannot be reached")
	a.start()
	page.expect("#health", "2 of 2 devices ready")
}

func TestPagesShareOneToken(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: twoTenants})
	visionMatrix, physicsMatrix := s.As(visionToken).Store("[1]"), s.As(physicsToken).Store("[2]")
	page := openTab(t, s.URL, "status of 401")
	page.do(chromedp.Navigate(s.URL + "/docs#listMatrices"))
	page.send("401", "this server needs a token")

	page.logIn("Zt8wQ4nVb6yKc2LmX0aE")
	page.expect("#sign-in", "not one of this server's")
	page.expectWithout("header", "Log out")
	page.screenshot("docs-wrong-token")
	page.logIn("two words")
	page.expect("#sign-in", "no spaces")

	page.logIn(visionToken)
	page.expect("#tenant", "vision")
	page.send("200", visionMatrix)
	page.click(`header a[href="./"]`)
	page.expect("body", "device ready", "vision")
	page.click(`header a[href="docs"]`)
	page.open("listMatrices")
	page.send("200", visionMatrix)
	page.click("#log-out")
	page.expectWithout("body", "vision", visionMatrix)

	page.logIn(physicsToken)
	page.expect("#tenant", "physics")
	page.do(chromedp.Reload())
	page.expect("#tenant", "physics")
	page.send("200", physicsMatrix)
	page.expectWithout("body", visionMatrix)

	page.click(`header a[href="./"]`)
	page.expect("body", "device ready", "physics")
	page.click("#log-out")
	if kept := evaluate[int](page, "body", "sessionStorage.length + localStorage.length + document.cookie.length"); kept != 0 {
		t.Errorf("after logging out the browser keeps %d items", kept)
	}
	evaluate[bool](page, "body", "(history.back(), true)")
	page.expect("body", "/v1/matrices", "This server needs a token")
	page.expectWithout("body", "physics", physicsMatrix)
	page.send("401")
}

func TestPagesAskAgainForAWithdrawnToken(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: twoTenants})
	page := openTab(t, s.URL, "status of 401")
	page.do(chromedp.Navigate(s.URL))
	page.logIn(visionToken)
	page.expect("body", "device ready", "vision")
	write(t, s.TokenFile, "physics "+physicsToken)
	page.expect("#sign-in", "not one of this server's")
	page.expectWithout("body", "device ready", "vision")
}

func TestPagesWorkUnderAPathPrefix(t *testing.T) {
	a, b := servertest.Start(t, servertest.Options{Tokens: twoTenants}), servertest.Start(t, servertest.Options{Tokens: twoTenants})
	proxy := startPrefixProxy(t, map[string]string{"/gpu/a": a.URL, "/gpu/b": b.URL})
	page := openTab(t, proxy+"/gpu", "status of 401")
	page.do(chromedp.Navigate(proxy + "/gpu/a/"))
	page.logIn(visionToken)
	page.expect("#health", "1 of 1 device ready")
	page.click(`header a[href="docs"]`)
	page.open("potrf")
	page.send("200", "2\t0\n1\t3")
	page.click(".curl summary")
	page.expect(".curl", proxy+"/gpu/a/v1/potrf")
	page.click(`header a[href="./"]`)
	page.expect("#jobs", "potrf")

	// The other server would accept the token, so it asks only if it was not sent.
	page.do(chromedp.Navigate(proxy + "/gpu/b/"))
	page.expect("#sign-in", "This server needs a token")
}

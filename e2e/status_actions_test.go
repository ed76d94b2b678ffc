//go:build e2e

package e2e

// These tests use the status page's lists of jobs, matrices and tenants, and their buttons, in Chromium.

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

const (
	operatorToken = "Wb5tN8cQx2Le7RkA4mZj"
	labToken      = "Py6gV1hEs9Dn3UqJ0fTo"
	// lab's name needs escaping in a URL.
	lab         = "a+b@lab.example.org"
	withAnAdmin = twoTenants + "\n" + lab + " " + labToken + "\noperator " + operatorToken + " role=admin"
	// Hold stops threeSteps at its second step.
	threeSteps = `{"inputs": {"k": [[4]]}, "outputs": ["c"], "steps": [{"op": "add", "in": {"a": "k"}, "out": {"c": "a"}},
		{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "b"}}, {"op": "add", "in": {"a": "b"}, "out": {"c": "c"}}]}`
)

// row selects the row of a job, a matrix or a tenant.
func row(key string) string { return fmt.Sprintf("tr[data-key=%q]", key) }

func (b tab) expectGone(selector string) {
	b.t.Helper()
	servertest.Eventually(b.t, selector+" is gone", func() bool { return b.text(selector) == "" })
}

func openStatusPage(t *testing.T, url, token string, expected ...string) tab {
	page := openTab(t, url, expected...)
	page.do(chromedp.Navigate(url))
	page.logIn(token)
	page.expect("#health", "ready")
	return page
}

// awaitRefreshes returns once the page has refreshed twice. It adds a job of the reader's each time, and waits to see it.
func (b tab) awaitRefreshes(reader *servertest.Client) {
	b.t.Helper()
	for range 2 {
		b.expect("#errors", reader.Post("potrf", "[[-1]]").Problem().Job)
	}
}

func TestStatusPageShowsProgressAndCancels(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: twoTenants})
	vision := s.As(visionToken)
	s.Set("cpu0", servertest.Hold, true)
	defer s.Set("cpu0", servertest.Hold, false)
	job := vision.Post("jobs", threeSteps).Job().ID
	// Newer jobs must not push it off the page.
	for range 12 {
		vision.Post("map?expr=a", "[1]")
	}
	page := openStatusPage(t, s.URL, visionToken)
	page.expect(row(job), "running", "step 2 of 3: gemm")
	page.do(chromedp.Focus(chromedp.CSS(row(job) + " button")))
	before := page.text(row(job))
	servertest.Eventually(t, "the row changes", func() bool { return page.text(row(job)) != before })
	bar := evaluate[struct {
		Share float64
		Text  string
	}](page, row(job)+" progress", "({share: e.position, text: e.parentElement.innerText})")
	if bar.Share < 0.2 || bar.Share > 0.8 || !strings.Contains(bar.Text, fmt.Sprintf(" %d%% ", int(100*bar.Share))) {
		t.Errorf("in the second of three steps the bar is %+v", bar)
	}
	page.screenshot("status-progress")

	// The button has kept the focus while its row changed.
	page.do(chromedp.KeyEvent(kb.Enter))
	servertest.Eventually(t, "the job is cancelled", func() bool { return vision.Get("/v1/jobs/"+job).Job().State == api.Cancelled })
	page.expectGone("progress")
	page.click("#jobs .footer button")
	page.expect(row(job), "cancelled")
	page.expectWithout("#jobs", "Cancel")
}

func TestStatusPageListsAndDeletesMatrices(t *testing.T) {
	dataDir := t.TempDir()
	s := servertest.Start(t, servertest.Options{Tokens: twoTenants, DataDir: dataDir})
	vision := s.As(visionToken)
	oldest := vision.Store("[1]")
	for range 7 {
		vision.Store(`{"data": 2}`)
	}
	longName := strings.Repeat("long_name.", 12)
	persisted := vision.Post("matrices?persist=true&name="+longName, "[1, 2]").Matrix().ID
	brief := vision.Post("matrices?ttl=1830", "[[1, 2, 3], [4, 5, 6]]").Matrix().ID
	named := vision.Post("matrices?name=stiffness", servertest.Identity(64, 1)).Matrix().ID
	other := s.As(physicsToken).Store("[3]")

	page := openStatusPage(t, s.URL, visionToken, "status of 500")
	page.expect(row(named), "stiffness", "64×64 float64", "32 KiB", "never")
	page.expect(row(brief), "2×3 float64", "48 B", "in 30 min")
	page.expect(row(persisted), longName, "on disk")
	page.expectWithout("body", oldest, other, "Tenants")
	page.click("#matrices .footer button")
	page.expect("#matrices", oldest)
	page.expectNoSideScroll()
	page.screenshot("status-matrices")

	page.click(row(brief) + " button")
	page.expect("#confirm", "Delete your matrix "+brief)
	page.click("#confirm .danger")
	page.expectGone(row(brief))

	// Neither Escape nor Enter, which the safe button takes, repeats the last answer.
	for _, key := range []string{kb.Escape, kb.Enter} {
		page.click(row(named) + " button")
		page.expect("#confirm", "stiffness (64×64 float64, 32 KiB)")
		page.do(chromedp.KeyEvent(key))
		page.expectGone("#confirm")
	}
	page.awaitRefreshes(vision)
	for id, want := range map[string]int{brief: http.StatusNotFound, named: http.StatusOK} {
		if got := vision.Get("/v1/matrices/" + id); got.Status != want {
			t.Errorf("%s gave %s, want %d", id, got.Body, want)
		}
	}

	// A folder with something in it, in place of the matrix's file, makes the deletion fail.
	file := filepath.Join(dataDir, "matrices", "vision", persisted+".matrix")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(file, "obstacle"), "")
	page.usePhone()
	page.click(row(persisted) + " button")
	page.expectInViewport("#confirm")
	page.expectNoSideScroll()
	page.screenshot("status-confirm-phone")
	page.click("#confirm .danger")
	page.expect("#failure", "may still be stored", "The server refused")
	page.expectInViewport("#failure")
	page.click("#failure button")
	page.expectGone("#failure")
	if err := os.RemoveAll(file); err != nil {
		t.Fatal(err)
	}

	page.click("#log-out")
	if html := evaluate[string](page, "body", "e.innerHTML"); strings.Contains(html, "long_name") || strings.Contains(html, "stiffness") {
		t.Errorf("after logging out the page keeps %s", html)
	}
}

func TestStatusPageServesAnAdmin(t *testing.T) {
	options := servertest.Options{Tokens: withAnAdmin}
	servers := servertest.StartCluster(t, options, options)
	a, b := servers[0], servers[1]
	stiffness := b.As(visionToken).Post("matrices?name=stiffness", servertest.Identity(64, 1)).Matrix().ID
	samples := a.As(labToken).Post("matrices?name=samples&ttl=86400", "[1, 2, 3]").Matrix().ID
	b.As(physicsToken).Post("potrf", "[[-1]]")
	a.As(labToken).Post("potrf", "[[1]]")
	b.Set("cpu0", servertest.Hold, true)
	defer b.Set("cpu0", servertest.Hold, false)
	job := b.As(visionToken).Post("jobs?device=cpu0", threeSteps).Job().ID

	page := openStatusPage(t, a.URL, operatorToken)
	page.expect(row("vision"), "32 KiB")
	page.expect(row("vision")+" .jobs", "1")
	page.expectWithout("body", stiffness, job)

	page.click(row("vision") + " button")
	page.expect("main", "Matrices of vision", "stiffness", job, "step 2 of 3")
	page.expectWithout("body", samples)

	page.click(row("*") + " button")
	page.expect(row(samples), lab, "samples", "24 B", "in 23 h")
	page.expect(row(job), "vision", "running")
	page.expect("#jobs", "physics", "failed")
	page.expectNoSideScroll()
	page.screenshot("status-admin")
	// This is the narrowest window in which rows stay on one line.
	page.do(chromedp.EmulateViewport(1152, 800))
	page.expectNoSideScroll()
	page.screenshot("status-admin-narrow")
	page.usePhone()
	page.expectNoSideScroll()
	if width := evaluate[float64](page, "progress", "e.offsetWidth"); width < 200 {
		t.Errorf("on a phone the bar is %v pixels wide", width)
	}
	page.screenshot("status-admin-phone")

	page.click(row(job) + " button")
	page.expect(row(job), "cancelled")
	page.click(row(samples) + " button")
	page.expect("#confirm", lab+"'s matrix samples")
	page.click("#confirm .danger")
	page.expectGone(row(samples))
	if reply := a.As(labToken).Get("/v1/matrices/samples"); reply.Status != http.StatusNotFound {
		t.Errorf("the deleted matrix gave %s", reply.Body)
	}

	page.click("#picked [data-action=pick]")
	page.expect("main", "Your matrices")
	page.expectWithout("body", stiffness, job)
}

func TestStatusPageMakesFewLoggedReads(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Tokens: withAnAdmin})
	operator, vision := s.As(operatorToken), s.As(visionToken)
	first := vision.Store("[1]")
	page := openStatusPage(t, s.URL, operatorToken)
	expectReads := func(when string, want int) {
		t.Helper()
		page.awaitRefreshes(operator)
		if got := s.Log.Lines("msg", "admin action"); len(got) != want {
			t.Fatalf("%s the log has %v, want %d lines", when, got, want)
		}
	}
	expectReads("with no tenant picked", 0)

	const lists = 3
	page.click(row("vision") + " button")
	page.expect("#matrices", first)
	expectReads("after picking", lists)

	page.expect("#matrices", vision.Store("[2]"))
	expectReads("after the matrices changed, and the jobs did not,", lists+1)

	// A job that began and ended between two refreshes shows in no count.
	job := vision.Post("potrf", "[[1]]").Job().ID
	page.click("#picked [data-action=reread]")
	page.expect("#jobs", job)
	expectReads("after Refresh", 2*lists+1)

	write(t, s.TokenFile, strings.TrimSuffix(withAnAdmin, " role=admin"))
	page.expect("main", "Your matrices")
	page.expectGone("#tenants")
	page.expectWithout("body", first, job)
}

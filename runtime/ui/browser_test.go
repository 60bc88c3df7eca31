package ui_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder that gets a PNG of each page")

// newBrowser skips the test where there is no Chromium.
func newBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		if path, err = exec.LookPath("chromium-browser"); err != nil {
			t.Skip("Chromium is not installed")
		}
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // it does not start as root otherwise
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// faultsJS lists what is wrong with any page.
const faultsJS = `[
	getComputedStyle(document.body).margin != '0px' && 'the style sheet is not applied',
	document.documentElement.scrollWidth > innerWidth && 'it is wider than the window',
	document.querySelector('img, script') && 'text became markup',
	...performance.getEntriesByType('resource').map(r => new URL(r.name).origin != location.origin && 'it fetched ' + r.name),
	...[...document.querySelectorAll('.box text')].map(text => text.getBBox().x + text.getBBox().width > 212 && text.textContent + ' leaves its box'),
].filter(Boolean).join('; ')`

func TestInChromium(t *testing.T) {
	browser, r := newBrowser(t), newShop(t)
	r.env = append(r.env, "PENSTOCK_UI_TOKEN="+token)
	s := r.serve(t)
	signIn := strings.Replace(s.url, "://", "://me:"+token+"@", 1)
	check(t, chromedp.Do(browser, chromedp.EmulateViewport(1140, 500), chromedp.Navigate(signIn+"/requests"), chromedp.Navigate(s.url+"/requests")))
	first := r.DB.Value(t, firstRequestSQL)
	for _, step := range []struct{ page, click, elements, count string }{
		{"overview", `nav a[href="/"]`, ".box", "11"},
		{"load", `.graph a[href="/loads/sales_fact"]`, ".plot a circle", "3"},
		{"request", `.plot a[href="/requests/` + first + `"] circle`, ".timeline .package", r.DB.Value(t, "SELECT count(*) FROM penstock.package WHERE request = "+first)},
		{"requests", `nav a[href="/requests"]`, ".plot a circle", r.DB.Value(t, "SELECT count(*) FROM penstock.request")},
		{"migration", `td a[href="/loads/move"]`, ".phases .passed", "2"},
		{"errors", `nav a[href="/errors"]`, "td .badge", "1"},
		{"shadows", `nav a[href="/shadows"]`, "td .badge", r.DB.Value(t, "SELECT count(*) FROM penstock.source")},
		{"shadow", `td a[href="/shadows/public.sale"]`, "tr.old, tr.new", "12"},
		{"archives", `nav a[href="/archives"]`, "details[open]", "1"},
		{"scripts", `nav a[href="/sql"]`, `a[href$="/delta.sql"][href*="sales"]`, "2"},
		{"script", `a[href="/sql/daily_sales/delta.sql"]`, "#activate", "1"},
		{"live", `header span a`, `meta[http-equiv="refresh"]`, "1"},
	} {
		_, err := chromedp.RunResponse(browser, chromedp.Click(chromedp.CSS(step.click)))
		check(t, err)
		count, err := chromedp.Run(browser, chromedp.Evaluate[string]("String(document.querySelectorAll(`"+step.elements+"`).length)"))
		check(t, err)
		faults, err := chromedp.Run(browser, chromedp.Evaluate[string](faultsJS))
		check(t, err)
		if count != step.count || faults != "" {
			t.Errorf("%s has %s of %s, want %s; %s", step.page, count, step.elements, step.count, faults)
		}
		if *screenshots != "" {
			png, err := chromedp.Run(browser, chromedp.FullScreenshot(100))
			check(t, err)
			check(t, os.WriteFile(filepath.Join(*screenshots, step.page+".png"), png, 0o600))
		}
	}
}

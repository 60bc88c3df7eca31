package outbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/session"
)

const replyShown = 2000

// urlPart matches a segment, name or value that is long enough to be a secret.
var urlPart = regexp.MustCompile(`[^/?&=:@#]{6,}`)

var contentTypes = map[manifest.Encoding]string{manifest.JSONLines: "application/x-ndjson", manifest.CSV: "text/csv; charset=utf-8"}

type httpSink struct {
	*outbound
	client *retryablehttp.Client
	url    string
	header http.Header
	// mask hides the values that came from the environment.
	mask *strings.Replacer
}

func (o *outbound) httpSink() (sink, error) {
	settings := o.job.Sink
	h := &httpSink{outbound: o, client: retryablehttp.NewClient(), header: http.Header{"Content-Type": {contentTypes[settings.Format]}}}
	secrets := map[string]string{}
	var unset error
	expand := func(text string) string {
		for _, match := range manifest.Variable.FindAllStringSubmatch(text, -1) {
			secrets[strings.TrimSpace(os.Getenv(match[1]))] = match[0]
		}
		expanded, err := manifest.Expand(text)
		unset = errors.Join(unset, err)
		return strings.TrimSpace(expanded)
	}
	h.url = expand(settings.URL)
	for name, value := range settings.Headers {
		h.header.Set(name, expand(value))
	}
	if unset != nil {
		return nil, unset
	}
	if address, err := url.Parse(h.url); err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("its URL does not begin with http:// or https://, or is malformed")
	}
	// A reply may quote any part of the URL.
	for _, part := range urlPart.FindAllString(h.url, -1) {
		if !strings.Contains(settings.URL, part) {
			decoded, _ := url.QueryUnescape(part) // empty if it is malformed
			secrets[part], secrets[cmp.Or(decoded, part)] = cmp.Or(secrets[part], "…"), cmp.Or(secrets[decoded], "…")
		}
	}
	h.mask = masking(secrets)
	h.client.Logger, h.client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	h.client.RetryMax, h.client.RetryWaitMin, h.client.HTTPClient.Timeout = settings.Retries, 200*time.Millisecond, settings.Timeout
	// Following one would turn the POST into a GET, whose success says nothing.
	h.client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	h.client.CheckRetry = func(ctx context.Context, reply *http.Response, err error) (bool, error) {
		if err == nil && reply.StatusCode >= http.StatusInternalServerError {
			return ctx.Err() == nil, ctx.Err()
		}
		return retryablehttp.DefaultRetryPolicy(ctx, reply, err)
	}
	h.client.Backoff = h.backoff
	return h, nil
}

// masking replaces the longest first, since one secret may begin with another.
func masking(secrets map[string]string) *strings.Replacer {
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, secret, secrets[secret])
	}
	return strings.NewReplacer(pairs...)
}

func (h *httpSink) backoff(least, most time.Duration, attempt int, reply *http.Response) time.Duration {
	cause := "could not be reached in time"
	if reply != nil {
		// The library reads Retry-After for only some statuses.
		cause, reply = "answered "+reply.Status, &http.Response{StatusCode: http.StatusServiceUnavailable, Header: reply.Header}
	}
	wait := retryablehttp.DefaultBackoff(least, most, attempt, reply)
	h.observe(load.Progress{Notice: h.mask.Replace(fmt.Sprintf("the receiver %s; trying again in %s", cause, wait.Round(time.Millisecond)))})
	return wait
}

type pendingPost struct {
	*httpSink
	parcel
	body *os.File
}

func (h *httpSink) ready(ctx context.Context, s *session.Session, p parcel) (readied, error) {
	body, err := job.Spool()
	if err != nil {
		return nil, err
	}
	if err := h.encode(ctx, s, body); err != nil {
		return nil, errors.Join(err, body.Close())
	}
	return pendingPost{h, p, body}, nil
}

func (p pendingPost) send(ctx context.Context) error {
	size, err := p.body.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	// A try that timed out may still be reading, so each has a reader of its own.
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, p.url,
		retryablehttp.ReaderFunc(func() (io.Reader, error) { return io.NewSectionReader(p.body, 0, size), nil }))
	if err != nil {
		return p.hide(err)
	}
	request.ContentLength, request.Header = size, p.header.Clone()
	request.Header.Set("Idempotency-Key", p.idempotencyKey())
	request.Header.Set("Penstock-Request", strconv.FormatInt(p.Request, 10))
	request.Header.Set("Penstock-Package", strconv.Itoa(p.number))
	reply, err := p.client.Do(request)
	if err != nil {
		return p.hide(err)
	}
	defer reply.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // the status decides
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %s: %.*s", p.mask.Replace(reply.Status), replyShown, strings.ToValidUTF8(strings.ReplaceAll(p.mask.Replace(string(said)), "\x00", ""), "?"))
	}
	return nil
}

// hide leaves the URL out of an error.
func (p pendingPost) hide(err error) error {
	if failure, named := errors.AsType[*url.Error](err); named {
		err = failure.Err
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	return errors.New("the receiver could not be reached: " + p.mask.Replace(err.Error()))
}

func (p pendingPost) discard() { _ = p.body.Close() } // it has no name, and nothing to keep

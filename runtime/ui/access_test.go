package ui_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/penstock-sql/penstock/runtime/ui"
)

func host(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }

func password(text string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth("anyone", text) }
}

func TestLoopbackChecksTheHostAndTakesNoWrite(t *testing.T) {
	s := newTiny(t).serve(t)
	for _, name := range []string{"localhost:9000", "LOCALHOST", "[::1]:7070"} {
		s.answer(t, "/", http.StatusOK, host(name))
	}
	for _, name := range []string{"other.example", "localhost.example", "127.0.0.1.example:7070", "192.0.2.1"} {
		s.answer(t, "/", http.StatusForbidden, host(name))
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		s.answer(t, "/", http.StatusMethodNotAllowed, func(r *http.Request) { r.Method = method })
	}
}

func TestATokenComesFromTheEnvironment(t *testing.T) {
	r := newTiny(t)
	r.env = []string{"PENSTOCK_UI_TOKEN=" + token}
	s := r.serve(t)
	s.answer(t, "/", http.StatusUnauthorized)
	s.answer(t, "/?token="+token, http.StatusUnauthorized)
	s.answer(t, "/", http.StatusUnauthorized, password(token[1:]))
	s.answer(t, "/", http.StatusForbidden, password(token), host("other.example"))
	s.answer(t, "/", http.StatusOK, func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) })
	if page := s.answer(t, "/", http.StatusOK, password(token)); strings.Contains(page, token) {
		t.Error("the page holds the token")
	}
}

func TestAnotherHostNameGetsARandomToken(t *testing.T) {
	s := newTiny(t).serve(t, "--allow-host", "Etl.example")
	line, err := s.stdout.ReadString('\n')
	check(t, err)
	_, printed, _ := strings.Cut(strings.TrimSpace(line), "password: ")
	s.answer(t, "/", http.StatusUnauthorized, host("etl.example"))
	s.answer(t, "/", http.StatusOK, host("etl.example"), password(printed))
}

func TestEveryAddressButLoopbackNeedsAToken(t *testing.T) {
	// The zero address is that of --listen :7070.
	for _, bound := range []netip.Addr{{}, netip.IPv4Unspecified(), netip.IPv6Unspecified(), netip.MustParseAddr("192.0.2.1")} {
		access, err := ui.NewAccess(ui.Exposure{Bound: bound}, "")
		check(t, err)
		for _, c := range []struct {
			host, password string
			status         int
		}{
			{"localhost", "", http.StatusUnauthorized},
			{"192.0.2.1:7070", "", http.StatusUnauthorized},
			{"192.0.2.1:7070", access.Token, http.StatusNotFound},
			{"other.example", access.Token, http.StatusForbidden},
		} {
			request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
			host(c.host)(request)
			password(c.password)(request)
			if access.Guard(http.NotFoundHandler()).ServeHTTP(response, request); response.Code != c.status {
				t.Errorf("bound to %v, %+v gives %d", bound, c, response.Code)
			}
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	r := newTiny(t)
	for _, c := range []struct{ token, flags, cause string }{
		{"short", "", "at least 16 characters"},
		{"", "--listen 7070", "takes HOST:PORT"},
		{"", "--listen 127.0.0.1:99999", "invalid port"},
		{"", "--allow-host https://etl.example", "not a host name"},
		{"", "--allow-host etl.example --json", "set PENSTOCK_UI_TOKEN"},
	} {
		r.env = []string{"PENSTOCK_UI_TOKEN=" + c.token}
		if output, err := r.try(t, strings.Fields("ui "+c.flags)...); err == nil || err.Error() != "exit status 2" || !strings.Contains(output, c.cause) {
			t.Errorf("%+v gives %v: %s", c, err, output)
		}
	}
}

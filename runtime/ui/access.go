package ui

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const shortestToken = 16

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// Exposure is how the monitor can be reached.
type Exposure struct {
	// Bound is the listener's address, and Host what the user called it.
	Bound netip.Addr
	Host  string
	// OtherHosts are further names that lead to it.
	OtherHosts []string
}

// Access decides who sees the pages.
type Access struct {
	// Token is empty where none is needed.
	Token string
	// Generated says that the user has yet to learn Token.
	Generated bool

	loopback bool
	hosts    []string
}

// NewAccess asks for the token, if there is one. It makes one up where other
// machines can reach the monitor, which a proxy's name implies even on loopback.
func NewAccess(e Exposure, token string) (*Access, error) {
	if token != "" && len(token) < shortestToken {
		return nil, fmt.Errorf("the token must have at least %d characters", shortestToken)
	}
	a := &Access{Token: token, loopback: e.Bound.IsLoopback(), hosts: []string{"localhost"}}
	for _, host := range e.OtherHosts {
		if !hostName.MatchString(host) {
			return nil, fmt.Errorf("%q is not a host name; give it without scheme or port", host)
		}
		a.hosts = append(a.hosts, strings.ToLower(host))
	}
	if e.Host != "" {
		a.hosts = append(a.hosts, strings.ToLower(e.Host))
	}
	if token == "" && (!a.loopback || len(e.OtherHosts) > 0) {
		a.Token, a.Generated = rand.Text(), true
	}
	return a, nil
}

// Guard passes on only the requests that name a known host and carry the token.
func (a *Access) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch {
		case !a.knowsHost(r.Host):
			http.Error(w, "This host name is not allowed; see penstock ui --allow-host.", http.StatusForbidden)
		case !a.admits(r):
			header.Set("WWW-Authenticate", `Basic realm="Penstock", charset="UTF-8"`)
			http.Error(w, "Sign in with any user name, and the token as the password.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost keeps out a foreign site whose name has been pointed at this machine.
// An IP address cannot be pointed elsewhere, and a tunnel may change the port.
func (a *Access) knowsHost(header string) bool {
	host := strings.ToLower((&url.URL{Host: header}).Hostname())
	address, err := netip.ParseAddr(host)
	return slices.Contains(a.hosts, host) || err == nil && (address.IsLoopback() || !a.loopback)
}

// admits takes the token only from a header, so no URL, history or referrer holds it.
func (a *Access) admits(r *http.Request) bool {
	if a.Token == "" {
		return true
	}
	_, offered, basic := r.BasicAuth()
	if bearer, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); found && !basic {
		offered = bearer
	}
	// Hashes are of one length, so the time taken does not tell the token's.
	got, want := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

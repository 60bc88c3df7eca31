package cli

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// keywordValue is a value in libpq's keyword=value form.
const keywordValue = `'(?:[^'\\]|\\.)*'|(?:[^\s\\]|\\.)*`

// parseDatabase never quotes address in an error: once it is malformed, any
// part of it may be the password.
func parseDatabase(address string) (*pgxpool.Config, error) {
	const hint = "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, percent-encoding any @ / : ? # % or space in the password."
	if hasAmbiguousUser(address) {
		return nil, Usagef("the database URL is malformed: it is unclear where the password ends\n%s", hint)
	}
	// pgx would take all before a foreign URL's first = for a setting's name, and send it.
	if _, _, isURL := cutScheme(address); !isURL && !regexp.MustCompile(`^\s*([\w.]+\s*=|$)`).MatchString(address) {
		return nil, Usagef("the database URL is malformed: it does not begin with postgres://\n%s", hint)
	}
	config, err := pgxpool.ParseConfig(address)
	if err == nil {
		return config, nil
	}
	cause := "it cannot be parsed"
	if malformed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		malformed.ConnString = ""
		cause, _, _ = strings.Cut(strings.TrimPrefix(malformed.Error(), "cannot parse ``: "), " (")
	}
	if address == "" {
		return nil, Usagef("the PG* variables are malformed: %s", cause)
	}
	return nil, Usagef("the database URL is malformed: %s\n%s", cause, hint)
}

// cutScheme splits a URL after its scheme. Anything else is in keyword=value form.
func cutScheme(address string) (scheme, rest string, isURL bool) {
	for _, scheme := range []string{"postgres://", "postgresql://"} {
		if rest, found := strings.CutPrefix(address, scheme); found {
			return scheme, rest, true
		}
	}
	return "", address, false
}

// hasAmbiguousUser finds an @ or / in a password. The rest of such a password
// would be taken for the host or database, and be shown when connecting fails.
func hasAmbiguousUser(address string) bool {
	_, rest, isURL := cutScheme(address)
	user := rest[:max(0, strings.LastIndexByte(rest, '@'))]
	return isURL && strings.ContainsAny(user, "@/") && !regexp.MustCompile(`[?&]\w+=[^&]*$`).MatchString(user)
}

func isSecret(keyword string) bool { return keyword == "password" || keyword == "sslpassword" }

// withoutPasswords returns a well-formed address, fit for a command line.
func withoutPasswords(address string) string {
	scheme, rest, isURL := cutScheme(address)
	if !isURL {
		pair := regexp.MustCompile(`(?s)(\w+)\s*=\s*(?:` + keywordValue + `)`)
		return pair.ReplaceAllStringFunc(address, func(setting string) string {
			if isSecret(pair.FindStringSubmatch(setting)[1]) {
				return ""
			}
			return setting
		})
	}
	if end := strings.IndexAny(rest, "@/"); end >= 0 && rest[end] == '@' {
		user, _, _ := strings.Cut(rest[:end], ":")
		rest = user + rest[end:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		keyword, _ := url.PathUnescape(name)
		return isSecret(keyword)
	})
	return strings.TrimSuffix(scheme+rest+"?"+strings.Join(kept, "&"), "?")
}

// maskPasswords hides whatever in a message looks like the password of an address.
func maskPasswords(message string) string {
	return regexp.MustCompile(`(://[^:/\s]*:)(?:PASSWORD|.*)(@)|(password\s*=\s*)(?:`+keywordValue+`)`).
		ReplaceAllString(message, "${1}${3}PASSWORD${2}")
}

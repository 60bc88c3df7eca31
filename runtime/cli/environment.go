package cli

import (
	"errors"
	"os"
	"regexp"
	"strings"
)

var environmentName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// EnvironmentVariable names the variable that holds the URL of an environment's database.
func EnvironmentVariable(name string) string { return "PENSTOCK_ENVIRONMENT_" + strings.ToUpper(name) }

// environment is empty without --env.
func (s *Session) environment() string {
	if s.Env == nil {
		return ""
	}
	return *s.Env
}

// EnvironmentAddress returns the URL that --env chooses. It is never empty, which would choose by PG* variables.
func (s *Session) EnvironmentAddress() (address string, err error) {
	name := s.environment()
	if !environmentName.MatchString(name) {
		// What was given may be a URL, so it is not repeated.
		return "", Usagef("--env takes the name of an environment: lower-case letters, digits and _")
	}
	if address = os.Getenv(EnvironmentVariable(name)); address == "" && s.program.Environment != nil {
		address, err = s.program.Environment(s.Dir, name)
	}
	if _, located := errors.AsType[Faults](err); located {
		return "", err
	} else if err != nil {
		return "", Usagef("--env %s: %v", name, err)
	}
	if address = strings.TrimSpace(address); address == "" {
		return "", Usagef("--env %s has no URL; set the variable %s", name, EnvironmentVariable(name))
	}
	return address, nil
}

package localpg

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	binVariable   = "PENSTOCK_PG_BIN"
	oldestVersion = 15
)

// Binary returns the path of a program of PostgreSQL 15 or newer, such as psql.
// If PENSTOCK_PG_BIN names a directory, it looks nowhere else.
func Binary(name string) (string, error) {
	var problem string
	for path := range candidates(name) {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		version, err := output(path, "--version")
		if err != nil {
			problem = fmt.Sprintf(" (%s does not run: %v)", path, err)
			continue
		}
		if _, number, _ := strings.Cut(version, "(PostgreSQL)"); firstNumber(number) >= oldestVersion {
			return filepath.Abs(path)
		}
		problem = fmt.Sprintf(" (%s is %s)", path, version)
	}
	missing := fmt.Sprintf("found no program %s of PostgreSQL %d or newer%s", name, oldestVersion, problem)
	if dir := os.Getenv(binVariable); dir != "" {
		return "", fmt.Errorf("%s in %s, which %s names", missing, dir, binVariable)
	}
	return "", fmt.Errorf("%s: install PostgreSQL, or set %s to the directory of its programs", missing, binVariable)
}

// Environ returns the environment less libpq's PG* variables, which could
// redirect a program that is given a private server's URL.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), isLibpqVariable)
}

// UnsetVariables removes from this process what [Environ] leaves out.
func UnsetVariables() {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); isLibpqVariable(name) {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
}

func isLibpqVariable(name string) bool { return strings.HasPrefix(name, "PG") }

// candidates yields the places where a program may be, the preferred first.
func candidates(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if dir := os.Getenv(binVariable); dir != "" {
			yield(filepath.Join(dir, name))
			return
		}
		// Debian's links lead to pg_wrapper, which may choose an old version.
		if path := onPath(name); filepath.Base(path) == name && !yield(path) {
			return
		}
		if dir, err := output("pg_config", "--bindir"); err == nil && !yield(filepath.Join(dir, name)) {
			return
		}
		for _, dir := range packagedDirs() {
			if !yield(filepath.Join(dir, name)) {
				return
			}
		}
	}
}

// onPath returns the file that PATH leads to, or "".
func onPath(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		return ""
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

// packagedDirs lists where packages put PostgreSQL, each kind's newest first.
func packagedDirs() (dirs []string) {
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",         // Debian
		"/usr/pgsql-*/bin",                  // RHEL
		"/opt/homebrew/opt/postgresql*/bin", // Homebrew on Apple silicon
		"/usr/local/opt/postgresql*/bin",    // Homebrew on Intel
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/opt/penstock/postgresql/bin", // the Makefile's conda-forge build, for root
	} {
		found, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.SortFunc(found, func(a, b string) int { return cmp.Compare(firstNumber(b), firstNumber(a)) })
		dirs = append(dirs, found...)
	}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".local/share/penstock/postgresql/bin"))
	}
	return dirs
}

var digits = regexp.MustCompile(`\d+`)

// firstNumber returns the first number in text, or 0.
func firstNumber(text string) int {
	number, _ := strconv.Atoi(digits.FindString(text))
	return number
}

func output(program, flag string) (string, error) {
	text, err := exec.CommandContext(context.Background(), program, flag).Output()
	return strings.TrimSpace(string(text)), err
}

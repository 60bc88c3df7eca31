package script

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parse(t *testing.T, text string) *Script {
	t.Helper()
	script, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func wantSQL(t *testing.T, statements []Statement, want ...string) {
	t.Helper()
	var got []string
	for _, statement := range statements {
		got = append(got, statement.SQL)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStatementEndsWherePsqlEndsIt(t *testing.T) {
	for _, sql := range []string{
		`SELECT 'a;''b', "c;""d", '\'`,
		`SELECT E'\';', e'\\', E'''\';'`,
		`SELECT date'\'`,
		`SELECT $$;$$, $a$ $$; $b$ $a$, $é1$;$é1$`,
		`SELECT $1, $2$, a$b$`,
		"SELECT /* ; /* ' */ ; */ 1 -- ; '\n+ 1",
		"SELECT '\n\\if x\n-- step: no.\n'",
		`CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)`,
		`create or replace function f() returns int begin atomic select case when true then 1 end; select 2; end`,
		`CREATE PROCEDURE p(begin int) BEGIN ATOMIC SELECT 1; END`,
		`CREATE FUNCTION f() RETURNS int RETURN CASE WHEN true THEN 1 END`,
		`BEGIN`,
	} {
		text := "-- é\n" + sql + " -- end\n;; /* x */ SELECT 2\n"
		statements := parse(t, text).Statements()
		wantSQL(t, statements, sql, "SELECT 2")
		for _, statement := range statements {
			if !strings.HasPrefix(text[statement.Offset:], statement.SQL) {
				t.Errorf("%q is not at offset %d", statement.SQL, statement.Offset)
			}
		}
	}
}

func TestSteps(t *testing.T) {
	script := parse(t, `SELECT 0;
-- step: begin. Take a snapshot.
SELECT 1; -- step: trailing.
 -- step: indented.
SELECT
-- step: inside.
2;
-- step: empty.
-- step: finish
SELECT 3;
-- step: begin.
SELECT 4;`)
	wantSQL(t, script.Step(""), "SELECT 0")
	wantSQL(t, script.Step("begin"), "SELECT 1", "SELECT\n-- step: inside.\n2", "SELECT 4")
	wantSQL(t, script.Step("empty"))
	wantSQL(t, script.Step("finish"), "SELECT 3")
}

func TestWhatIsForPsqlIsLeftOut(t *testing.T) {
	script := parse(t, `\set ON_ERROR_STOP on
\echo it's; over
SELECT true AS done \gset
\if :done
  SELECT '\endif';
  \if :other \q \endif
\else
  SELECT 0 \gexec
\endif
SELECT 1,
\echo
2 \gset p_ \\ SELECT 3;`)
	wantSQL(t, script.Statements(), "SELECT true AS done", "SELECT 1,\n     \n2", "SELECT 3")
	var names []string
	for _, command := range script.Commands() {
		names = append(names, command.Name)
	}
	if got := strings.Join(names, " "); got != "set echo if echo" {
		t.Errorf("commands: %s", got)
	}
}

func TestCopyTakesItsInput(t *testing.T) {
	statements := parse(t, "COPY t (a, b) FROM stdin;\nit's\t\\N\n\\.\nSELECT 1").Statements()
	wantSQL(t, statements, "COPY t (a, b) FROM stdin", "SELECT 1")
	if got := *statements[0].Input; got != "it's\t\\N\n" {
		t.Errorf("input %q", got)
	}
}

func TestFaultsHaveAnOffset(t *testing.T) {
	for _, fault := range []string{`'a`, `"a`, `E'\'`, `$a$ $b$`, `/* /* */`, `\if x`, `\endif`, `\gexec`} {
		_, err := Parse("SELECT " + fault)
		if found, ok := errors.AsType[*Error](err); !ok || found.Offset != len("SELECT ") {
			t.Errorf("%s: got %v", fault, err)
		}
	}
}

package catalog

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/generator/query"
)

//go:embed functions.sql
var functionsSQL string

var (
	// Built-in functions are missing from pg_depend, but a view's tree names them.
	functionID = regexp.MustCompile(`:(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)(?: :funcresulttype (\d+))?`)
	// These are STABLE only for settings that every script pins, or that the
	// fingerprint holds.
	pinnedFunction = regexp.MustCompile(`^(to_(char|date|number|timestamp|jsonb?)|concat(_ws)?|format|quote_(literal|nullable)` +
		`|(anytext|textany)cat|date(_trunc|_part|_add|_subtract)?|extract|time|timestamp(tz)?|make_timestamptz|overlaps|in_range` +
		`|(date|timestamp|timestamptz|interval)_(pl|mi|eq|ne|lt|le|gt|ge|cmp)_(date|timestamp|timestamptz|interval)` +
		`|generate_series|array_to_(string|json)|row_to_json|jsonb?_(build_(array|object)|(object_)?agg|(populate|to)_record(set)?)` +
		`|convert(_from|_to)?|length|xml(_is_well_formed)?)$`)
	clockLiteral = regexp.MustCompile(`(?i)^'\s*(now|today|tomorrow|yesterday)\b[^']*'$`)
)

// Instability is something that can change a result while no table changes.
type Instability struct {
	// What is a phrase such as "random()".
	What string
	// UserFunction is set where marking a function IMMUTABLE may remove it.
	UserFunction bool
	// Body is such a function's.
	Body string
	// Literal is set for one such as 'today', which a view freezes.
	Literal bool
}

// Function describes the functions of one name that the probed SELECT calls.
func (s *Session) Function(name string) query.Function { return s.functions[name] }

func (s *Session) findFunctions(facts *Facts, trees string) error {
	var ids, results []string
	for _, match := range functionID.FindAllStringSubmatch(trees, -1) {
		ids, results = append(ids, match[1]), append(results, cmp.Or(match[2], "0"))
	}
	var (
		name, signature, volatility, body string
		function                          query.Function
	)
	rows, _ := s.tx.Query(s.ctx, functionsSQL, ids, results)
	fields := []any{&name, &signature, &function.Builtin, &volatility, &function.Aggregate, &function.ReturnsSet, &function.Columns, &function.Vague, &body}
	_, err := pgx.ForEachRow(rows, fields, func() error {
		switch unstable := (Instability{name + "()", !function.Builtin, body, false}); {
		case volatility == "i" && !function.Builtin:
			facts.Immutable = slices.Compact(append(facts.Immutable, signature))
		case volatility == "i", volatility == "s" && function.Builtin && pinnedFunction.MatchString(name):
		case !slices.Contains(facts.Unstable, unstable):
			facts.Unstable = append(facts.Unstable, unstable)
		}
		if namesake, found := s.functions[name]; found {
			function.Builtin = function.Builtin && namesake.Builtin
			function.Aggregate = function.Aggregate || namesake.Aggregate
			function.ReturnsSet = function.ReturnsSet || namesake.ReturnsSet
			if function.Vague = function.Vague || namesake.Vague || !slices.Equal(function.Columns, namesake.Columns); function.Vague {
				function.Columns = nil
			}
		}
		s.functions[name] = function
		return nil
	})
	if strings.Contains(trees, "{SQLVALUEFUNCTION") {
		facts.Unstable = append(facts.Unstable, Instability{What: "a CURRENT_… value"})
	}
	if strings.Contains(trees, "{TABLESAMPLECLAUSE") {
		facts.Unstable = append(facts.Unstable, Instability{What: "TABLESAMPLE"})
	}
	return err
}

// findClockLiterals finds 'today'::date and its kin, which a view freezes: they
// are the literals that its text no longer holds.
func (s *Session) findClockLiterals(facts *Facts, statement *query.Statement, view uint32) error {
	text, err := s.viewText(view)
	tokens := statement.Tokens()
	spelled := strings.Join(tokens, " ")
	for _, token := range tokens {
		unstable := Instability{What: token, Literal: true}
		if !clockLiteral.MatchString(token) || slices.Contains(facts.Unstable, unstable) {
			continue
		}
		if strings.Count(text, token) < strings.Count(spelled, token) ||
			strings.Contains(text, token+"::text)::date") || strings.Contains(text, token+"::text)::time") {
			facts.Unstable = append(facts.Unstable, unstable)
		}
	}
	return err
}

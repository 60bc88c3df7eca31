package plan

import (
	"strings"

	"github.com/penstock-sql/penstock/generator/catalog"
	"github.com/penstock-sql/penstock/generator/query"
)

// expression returns a user's expression as it can stand between parentheses in a script.
func expression(text string) (string, error) {
	statement, fault := query.Parse("SELECT " + text)
	if fault == nil {
		statement, fault = statement.Tidy()
	}
	if fault != nil {
		fault.Hint = ""
		return "", fault
	}
	return strings.TrimSpace(strings.TrimPrefix(statement.Probe(), "SELECT")), nil
}

// rowCondition has PostgreSQL accept a condition that depends on its row alone.
// One that read a table or the clock could change its mind about a row that no
// delta revisits. readsTable is the fault for the first.
func rowCondition(session *catalog.Session, text, from string, readsTable *query.Error) (string, *catalog.Facts, error) {
	condition, err := expression(text)
	if err != nil {
		return "", nil, err
	}
	statement, fault := query.Parse("SELECT FROM " + from + " WHERE (" + condition + ") IS FALSE")
	if fault != nil {
		return "", nil, fault
	}
	facts, err := session.Probe(statement)
	switch {
	case err != nil:
		return "", nil, err
	case len(statement.Mentions()) > 1:
		return "", nil, readsTable
	case len(facts.Unstable) > 0:
		return "", nil, &query.Error{Message: facts.Unstable[0].What + " can change while the row does not"}
	}
	return condition, facts, nil
}

package query

import (
	"fmt"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
)

// maxItems bounds the model, in which a view or CTE counts once for each use.
const maxItems = 250

// Unsupported says why a valid SELECT has no model.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// unsupported ends the analysis, however deep it is; Analyze returns the reason.
func unsupported(format string, args ...any) { panic(Unsupported(fmt.Sprintf(format, args...))) }

// Recover, when deferred, turns a panic with Unsupported into an error.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case Unsupported:
		*err = cause
	default:
		panic(cause)
	}
}

type analysis struct {
	catalog    Catalog
	model      *Model
	items      []*Item
	namespaces map[*Item]namespace
}

// Analyze builds the model of a statement that PostgreSQL has accepted. The
// only error is Unsupported.
func (s *Statement) Analyze(catalog Catalog) (model *Model, err error) {
	defer Recover(&err)
	a := &analysis{
		catalog:    catalog,
		model:      &Model{Read: map[*Table]map[int]bool{}, Starred: map[*Table]bool{}},
		namespaces: map[*Item]namespace{},
	}
	a.model.Root = a.statement(s)
	a.nameItems()
	return a.model, nil
}

func (a *analysis) statement(s *Statement) *Query {
	if s.tree == nil {
		unsupported("its syntax is newer than Penstock's parser")
	}
	return a.scope(s.source, nil, nil).build(s.tree, span{s.source, 0, len(s.source.text)})
}

// nameItems renames every holder of a shared alias, so that a name moved out of
// its block can never be captured by another.
func (a *analysis) nameItems() {
	holders := map[string]int{}
	for _, item := range a.items {
		holders[item.Alias]++
	}
	for _, item := range a.items {
		item.Unique = item.Alias
		if holders[item.Alias] == 1 && item.Alias != "" {
			continue
		}
		stem := "t"
		if plainName.MatchString(item.Alias) && len(item.Alias) < 50 {
			stem = item.Alias
		}
		for n := 1; holders[item.Unique] > 0; n++ {
			item.Unique = stem + "_" + strconv.Itoa(n)
		}
		holders[item.Unique] = 1
	}
}

func (s *scope) build(stmt *pg.SelectStmt, at span) *Query {
	q := s.query
	q.span, q.Sorted = at, len(stmt.GetSortClause()) > 0
	s.with(stmt.GetWithClause())
	switch {
	case stmt.GetOp() != pg.SetOperation_SETOP_NONE:
		s.setOperation(stmt)
	case len(stmt.GetValuesLists()) > 0:
		s.values(stmt)
	default:
		s.block(stmt)
	}
	for _, bound := range []*pg.Node{stmt.GetLimitCount(), stmt.GetLimitOffset()} {
		if bound != nil && !bound.GetAConst().GetIsnull() {
			q.Limited = true
			s.mention(bound)
		}
	}
	q.Single = stmt.GetLimitCount().GetAConst().GetIval().GetIval() == 1 &&
		stmt.GetLimitOption() != pg.LimitOption_LIMIT_OPTION_WITH_TIES
	return q
}

// mention records what a clause reads, where only that matters.
func (s *scope) mention(node proto.Message) {
	e := &Expr{}
	walk(node, func(m proto.Message) bool { return s.note(e, m) })
	s.query.Exprs = append(s.query.Exprs, e)
}

func (s *scope) with(clause *pg.WithClause) {
	if clause == nil {
		return
	}
	if clause.GetRecursive() {
		unsupported("it is recursive")
	}
	var last int
	for _, node := range clause.GetCtes() {
		s.ctes = &cte{node.GetCommonTableExpr(), s.ctes, s}
		last = s.source.tokens[s.source.parentheses(s.ctes.node.GetCtequery().GetSelectStmt())].partner
	}
	s.query.with = span{s.source, int(clause.GetLocation()), s.source.tokens[last+1].start}
}

func (s *scope) setOperation(stmt *pg.SelectStmt) {
	q := s.query
	q.Op, q.Distinct = Other, !stmt.GetAll()
	if stmt.GetOp() == pg.SetOperation_SETOP_UNION {
		if q.Op = Union; stmt.GetAll() {
			q.Op = UnionAll
		}
	}
	for _, arm := range []*pg.SelectStmt{stmt.GetLarg(), stmt.GetRarg()} {
		branch := s.nested().build(arm, s.source.branch(arm))
		if q.Op != Other && branch.Op == q.Op && !branch.Limited && branch.with.empty() {
			q.Branches = append(q.Branches, branch.Branches...)
		} else {
			q.Branches = append(q.Branches, branch)
		}
	}
	q.Names = q.Branches[0].Names
	if slices.ContainsFunc(q.Branches, func(b *Query) bool { return len(b.Names) != len(q.Names) }) {
		unsupported("it expands a function's columns with *")
	}
}

func (s *scope) values(stmt *pg.SelectStmt) {
	for i := range stmt.GetValuesLists()[0].GetList().GetItems() {
		s.query.Names = append(s.query.Names, "column"+strconv.Itoa(i+1))
	}
	for _, row := range stmt.GetValuesLists() {
		s.mention(row)
	}
}

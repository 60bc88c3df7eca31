package query

import (
	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
)

// The parse tree does not record where a query or a clause is; its keywords do.

// keywordOf returns the SELECT or VALUES that starts a query's first block.
func (s *source) keywordOf(stmt *pg.SelectStmt) int {
	for stmt.GetLarg() != nil {
		stmt = stmt.GetLarg()
	}
	first, _, found := locations(&pg.SelectStmt{
		DistinctClause: stmt.GetDistinctClause(), TargetList: stmt.GetTargetList(),
		FromClause: stmt.GetFromClause(), WhereClause: stmt.GetWhereClause(), ValuesLists: stmt.GetValuesLists(),
	})
	// With no outputs, the first location may lie in a subquery of FROM.
	if len(stmt.GetTargetList()) == 0 && len(stmt.GetFromClause()) > 0 {
		var inner *pg.SelectStmt
		walk(stmt.GetFromClause()[0], func(m proto.Message) bool {
			if sub, ok := m.(*pg.RangeSubselect); ok && inner == nil {
				inner = sub.GetSubquery().GetSelectStmt()
			}
			return inner == nil
		})
		if inner != nil {
			first = min(first, s.tokens[s.parentheses(inner)].start)
		}
	}
	for i := s.tokenAt(first) - 1; found && i >= 0; i-- {
		switch s.kind(i) {
		case pg.Token_SELECT, pg.Token_VALUES:
			return i
		case pg.Token_TABLE:
			unsupported("it uses TABLE in place of SELECT * FROM")
		}
	}
	unsupported("it has an empty SELECT")
	return 0
}

// bounds returns a query's first token, and one at or near its end.
func (s *source) bounds(stmt *pg.SelectStmt) (first, last int) {
	first = s.keywordOf(stmt)
	low, high, _ := locations(stmt)
	return min(first, s.tokenAt(low)), s.tokenAt(high)
}

// parentheses returns the outermost parenthesis that holds just the subquery.
func (s *source) parentheses(stmt *pg.SelectStmt) int {
	open, found := s.enclosing(s.bounds(stmt))
	if !found {
		unsupported("a subquery's text could not be found")
	}
	for s.kind(open-1) == openParen && s.tokens[open-1].partner == s.tokens[open].partner+1 {
		open--
	}
	return open
}

func (s *source) inside(open int) span { return s.span(open+1, s.tokens[open].partner-1) }

// branch returns the text of one side of a set operation.
func (s *source) branch(stmt *pg.SelectStmt) span {
	first, last := s.bounds(stmt)
	if stmt.GetWithClause() != nil || len(stmt.GetSortClause()) > 0 || stmt.GetLimitCount() != nil || stmt.GetLimitOffset() != nil {
		return s.inside(s.parentheses(stmt))
	}
	if stmt.GetLarg() == nil {
		return s.span(first, s.blockEnd(first, func(int) {})-1)
	}
	left, right := s.branch(stmt.GetLarg()), s.branch(stmt.GetRarg())
	first, last = s.tokenAt(left.start), max(last, s.tokenAt(right.end)-1)
	for i := first; i <= last; i++ {
		switch t := s.tokens[i]; t.kind {
		case openParen:
			last = max(last, t.partner)
		case closeParen:
			first = min(first, t.partner)
		}
	}
	return s.span(first, last)
}

// blockEnd returns the token after a block's last clause short of ORDER BY,
// and reports the keyword of each clause on the way.
func (s *source) blockEnd(start int, clause func(int)) int {
	for i := start + 1; i < len(s.tokens); i++ {
		if s.kind(i) == openParen {
			i = s.tokens[i].partner
			continue
		}
		switch s.keyword(i) {
		case closeParen, pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT,
			pg.Token_ORDER, pg.Token_LIMIT, pg.Token_OFFSET, pg.Token_FETCH:
			return i
		case pg.Token_WHERE, pg.Token_HAVING, pg.Token_WINDOW:
			clause(i)
		case pg.Token_GROUP_P:
			if s.kind(i+1) == pg.Token_BY {
				clause(i)
			}
		case pg.Token_FROM:
			if s.keyword(i-1) != pg.Token_DISTINCT {
				clause(i)
			}
		}
	}
	return len(s.tokens)
}

// findClauses records where a block's FROM, WHERE and GROUP BY are.
func (s *source) findClauses(stmt *pg.SelectStmt, q *Query) {
	keywords := []int{s.keywordOf(stmt)}
	end := s.blockEnd(keywords[0], func(i int) { keywords = append(keywords, i) })
	keywords = append(keywords, end)
	for n, i := range keywords[:len(keywords)-1] {
		last := keywords[n+1] - 1
		after := span{s, s.tokens[last].end, s.tokens[last].end}
		switch s.kind(i) {
		case pg.Token_SELECT:
			q.afterFrom = after
		case pg.Token_FROM:
			q.from, q.afterFrom = s.span(i+1, last), after
		case pg.Token_WHERE:
			q.where = s.span(i+1, last)
		case pg.Token_GROUP_P:
			q.afterGroup = after
		}
	}
}

// joinKeyword returns the FULL of a join: the last one before its right side.
func (s *source) joinKeyword(right *pg.Node) span {
	first, _, _ := locations(right)
	for i := s.tokenAt(first) - 1; i >= 0; i-- {
		if s.keyword(i) == pg.Token_FULL {
			return s.span(i, i)
		}
	}
	unsupported("a join's text could not be found")
	return span{}
}

// Package routine is what the author of a Go routine sees.
//
// A routine is a function in a project's routines/ folder. It is called once for
// each [Package] of the rows of a load's SELECT, and gen/ holds its row type.
//
// An end routine sets columns, and may drop rows:
//
//	func SalesFact(ctx context.Context, p *routine.Package[gen.SalesFactRow]) error {
//		for row := range p.Rows() {
//			if row.Quantity < 0 {
//				row.Reject("negative quantity")
//			}
//			row.Score = routine.Some(score(row.Note.V))
//		}
//		return nil
//	}
//
// A start routine has the same form, and runs first. An expert routine turns each
// semantic group into any number of new rows:
//
//	func Visits(ctx context.Context, p *routine.Package[gen.VisitsInput], out routine.Output[gen.VisitsOutput]) error {
//		for group := range p.Groups() {
//			out.Add(gen.VisitsOutput{CustomerID: group[0].CustomerID, Sales: routine.Some(int64(len(group)))})
//		}
//		return nil
//	}
//
// A delta calls a routine with the groups that changed and no others, so what it
// does with a group must depend on that group alone. Packages may run at the same
// time, and in any order. An error or a panic fails the request.
//
// A column that can be NULL is a [database/sql.Null]. A value that the routine
// does not change is passed on byte for byte.
//
// [Step] and the types around it are the runtime's side of the call.
package routine

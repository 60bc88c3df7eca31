package routines

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-sql/penstock/examples/webshop/gen"
	"github.com/penstock-sql/penstock/runtime/routine"
)

// PaymentsStart drops a payment that repeats the last one kept within a minute.
func PaymentsStart(_ context.Context, p *routine.Package[gen.PaymentsStartRow]) error {
	for group := range p.Groups() {
		slices.SortFunc(group, func(a, b *gen.PaymentsStartRow) int {
			return cmp.Or(a.PaidAt.Compare(b.PaidAt), cmp.Compare(a.PaymentID, b.PaymentID))
		})
		kept := group[0]
		for _, row := range group[1:] {
			if row.Amount.Cmp(&kept.Amount) == 0 && row.PaidAt.Sub(kept.PaidAt) < time.Minute {
				row.Skip()
			} else {
				kept = row
			}
		}
	}
	return nil
}

// Payments gives each payment that is left the customer's running total.
func Payments(_ context.Context, p *routine.Package[gen.PaymentsRow]) error {
	for group := range p.Groups() {
		slices.SortFunc(group, func(a, b *gen.PaymentsRow) int {
			return cmp.Or(a.PaidAt.Compare(b.PaidAt), cmp.Compare(a.PaymentID, b.PaymentID))
		})
		total := new(apd.Decimal)
		for _, row := range group {
			if _, err := apd.BaseContext.Add(&row.PaidSoFar.V, total, &row.Amount); err != nil {
				return err
			}
			row.PaidSoFar.Valid, total = true, &row.PaidSoFar.V
		}
	}
	return nil
}

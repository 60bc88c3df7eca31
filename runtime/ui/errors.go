package ui

import "github.com/penstock-sql/penstock/runtime/monitor"

const listedErrors = 500

type errorStack struct {
	Listed []monitor.Error
	Total  int
}

func (v *visit) errorStack() (*errorStack, error) {
	v.Title, v.Section = "Error stack", "errors"
	stack, err := monitor.Errors(v.ctx, v.Pool, v.asked.URL.Query()["load"])
	return &errorStack{Listed: stack[:min(len(stack), listedErrors)], Total: len(stack)}, err
}

package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

type result struct {
	row
	rounds []round
}

func (r result) sorted(figure func(round) float64) []float64 {
	var figures []float64
	for _, played := range r.rounds {
		figures = append(figures, figure(played))
	}
	slices.Sort(figures)
	return figures
}

func (r result) median(figure func(round) float64) float64 {
	figures := r.sorted(figure)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

func (r result) verdict() string {
	switch ratio := r.median(round.ratio); {
	case ratio < r.floor:
		return "BELOW FLOOR"
	case r.target > 0 && ratio >= r.target:
		return "meets target"
	default:
		return "meets floor"
	}
}

func (r result) cells() []string {
	ratios := r.sorted(round.ratio)
	return []string{
		r.name,
		fmt.Sprintf("%.3f s", r.median(func(r round) float64 { return r.baseline.wall.Seconds() })),
		fmt.Sprintf("%.3f s", r.median(func(r round) float64 { return r.penstock.wall.Seconds() })),
		fmt.Sprintf("%.2f", r.median(round.ratio)),
		fmt.Sprintf("%.2f to %.2f", ratios[0], ratios[len(ratios)-1]),
		optional("%g", r.floor),
		optional("%g", r.target),
		optional("%.0f MB", slices.Max(r.sorted(func(r round) float64 { return float64(r.penstock.peakBytes) / 1e6 }))),
		optional("%.2f s", r.median(func(r round) float64 { return r.penstock.cpu.Seconds() })/float64(runtime.NumCPU())),
		r.verdict(),
	}
}

func optional(format string, figure float64) string {
	if figure == 0 {
		return "-"
	}
	return fmt.Sprintf(format, figure)
}

func printResults(out io.Writer, conditions string, results []result) error {
	lines := []string{conditions, "", "row\tbaseline\tPenstock\tratio\trange\tfloor\ttarget\tmemory\tCPU/cores\tresult"}
	for _, r := range results {
		lines = append(lines, strings.Join(r.cells(), "\t"))
	}
	return printTable(out, lines)
}

func printNames(out io.Writer, rows []row) error {
	var lines []string
	for _, r := range rows {
		lines = append(lines, r.name+"\t"+r.work)
	}
	return printTable(out, lines)
}

func printTable(out io.Writer, lines []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

// Command penstock compiles a project's SELECTs and keeps their tables up to date.
package main

import (
	"os"

	"github.com/penstock-sql/penstock/generator/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }

// Findpg fails unless package localpg finds every program that Penstock calls.
// The Makefile uses it to decide whether to install PostgreSQL.
package main

import (
	"fmt"
	"os"

	"github.com/penstock-sql/penstock/runtime/localpg"
)

func main() {
	for _, name := range []string{"postgres", "initdb", "psql", "pg_dump", "pg_restore"} {
		if _, err := localpg.Binary(name); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

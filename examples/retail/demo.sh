#!/bin/sh
# Loads a copy of this project on a private server, changes 1% of the sales,
# runs the delta and verifies it. Usage: demo.sh [SALES], with penstock on PATH.
set -eu

sales=${1:-400000}
project=$(mktemp -d "${TMPDIR:-/tmp}/penstock-demo.XXXXXX")
trap 'rm -rf "$project"' EXIT
trap 'exit 130' INT TERM
cp -R "$(dirname "$0")"/*.sql "$(dirname "$0")/loads" "$project"
cd "$project"

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

run_sql() {
	printf '\n# %s\n' "$1"
	penstock psql --local -X -q -v ON_ERROR_STOP=1 -c "SET $2" -f "$3"
}

show penstock generate
run_sql "Making $sales sales." "retail.rows = $sales" data.sql
show penstock run --local
run_sql "The application changes $((sales / 100)) of them." "retail.changes = $((sales / 100))" change.sql
show penstock status --local
show penstock run --local
show penstock verify --local

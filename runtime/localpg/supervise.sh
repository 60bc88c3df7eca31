# Runs a server until standard input, the lease, reaches its end.
# Arguments: the programs' directory, the data directory, a directory to delete
# afterwards, the signal that stops the server, and then the server's options.
# INITDB, if set, holds the options with which to create the data first.
bin=$1 data=$2 temporary=$3 signal=$4
shift 4
trap 'rm -rf "$temporary"' EXIT
exec 5<&0 </dev/null

if [ -n "$INITDB" ]; then
	# shellcheck disable=SC2086 # a list of options
	"$bin/initdb" -D "$data" $INITDB >/dev/null || exit
fi

"$bin/postgres" -D "$data" "$@" 5<&- &
server=$!
(
	exec 3>&- # the lock that says "running" must not outlive the server
	read -r _ <&5
	# A server that is still starting may miss the first signal.
	while kill -s "$signal" "$server"; do sleep 1; done
) &
watcher=$!
wait "$server"
kill "$watcher"

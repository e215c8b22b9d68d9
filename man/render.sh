#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: render.sh PAGE.scd [PROGRAM]
#
# Prints the page as roff, with the entries of PROGRAM's --help in place of the line @HELP@.
set -euo pipefail

entries() {
	"$1" --help | sed 's/[_*\\]/\\&/g' |
		awk -F '  +' '/^Ports:/ { print "## Ports\n" } /^  / { print "*" $2 "*\n\t" $3 "\n" }'
}

while IFS= read -r line; do
	if [[ $line == @HELP@ ]]; then
		entries "$2"
	else
		printf '%s\n' "$line"
	fi
done <"$1" | scdoc

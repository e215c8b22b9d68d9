#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: man/options.sh build/release/apps >docs/options.md
#
# Prints the manual's page of options, from each program's --help.
set -euo pipefail

cat <<'EOF'
# Options

This is what each program prints for `--help`. The man pages come from the same tables. In a
[configuration file](configuration.md), a key is a long option without its dashes.
EOF
for guide in l2fwd:switch pktgen:pktgen capture:capture kni:kni ctl:ctl; do
	program=vecnet-${guide%:*}
	echo -e "\n## $program\n\n[Its guide](${guide#*:}.md) has examples.\n\n\`\`\`text"
	"$1/$program" --help
	echo '```'
done

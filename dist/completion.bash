# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash

# Options, commands and choices are read from --help, so that they cannot go out of date.
_vecnet_words() {
	local program=$1 previous=$2 help value path links=${VECRING_DIR:-/run/vecring}
	help=$("$program" --help 2>/dev/null)
	value=$(awk -F '  +' -v option="$previous" '$2 ~ /^-/ {
		count = split($2, word, ",? ")
		if (word[count] !~ /^-/ && (word[1] == option || word[count - 1] == option))
			print word[count]
	}' <<<"$help")
	case $value in
	PORT)
		for path in "$links"/*/*.sock; do
			[[ ! -S $path ]] || { path=${path#"$links"/} && echo "vecring:${path%.sock}"; }
		done
		ls /sys/class/net
		find /sys/bus/pci/drivers/vfio-pci -maxdepth 1 -name '*:*' -printf '%f\n' 2>/dev/null
		;;
	*\|*) tr '|' '\n' <<<"$value" | grep '^[a-z]' ;;
	?*) ;; # a file's name, or anything
	*)
		awk -F '  +' -v previous="$previous" -v ctl="${program##*-}" '
			$2 ~ /^-/ && match($2, /--[a-z0-9-]+/) { first[substr($2, RSTART, RLENGTH)] }
			ctl == "ctl" && $2 ~ /^[a-z]/ {
				split($2, word, " ")
				first[word[1]]
				if (word[1] == previous && word[2] ~ /^[a-z]/)
					seconds = seconds " " word[2]
			}
			END { if (seconds) print seconds; else for (each in first) print each }' <<<"$help"
		;;
	esac
}

_vecnet() {
	local words choices
	read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
	[[ ${COMP_LINE:COMP_POINT-1:1} != " " ]] || words+=("")
	# Others can name a link, and compgen expands its words.
	choices=$(_vecnet_words "$1" "${words[-2]}" | grep -x '[[:alnum:] :/._-]*')
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${words[-1]}")
	# Bash replaces only what follows a colon.
	[[ ${words[-1]} != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${words[-1]%:*}":}")
}

complete -o default -F _vecnet vecnet-{capture,ctl,kni,l2fwd,pktgen}

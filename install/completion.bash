# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for trainemu. It asks the program that is being typed, and so keeps no list of its own.
# Its functions share the locals of _trainemu(): program, subcommand, help, and word, which is the
# part under the cursor.

# Usage: _trainemu_offer WORDS [BEFORE]. BEFORE is a part of the word that is typed already.
_trainemu_offer() {
	local choice choices

	read -rd '' -a choices <<<"$1"
	for choice in "${choices[@]}"; do
		[[ $choice == "$word"* ]] && COMPREPLY+=("${2-}$choice")
	done
}

# Usage: _trainemu_files -f|-d|-c
_trainemu_files() {
	compopt -o filenames
	# Readline leaves the backslashes in.
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "${word//\\/}")
}

_trainemu_list() {
	"$program" --complete "$1" 2>/dev/null
}

_trainemu_keys() {
	_trainemu_list keys
	[[ $help != *model.* ]] || _trainemu_list job-keys
	[[ $1 != --vary ]] || echo "fabric $(_trainemu_list fabrics | tr '\n' ' ')"
}

# Completes SECTION.KEY=VALUE for the option $1. Readline begins a new word after the "=".
_trainemu_setting() {
	local key values before='' names=() ranks=''

	[[ $word =~ ^peer\.([0-9]+(-[0-9]+)?)\. ]] && ranks=${BASH_REMATCH[1]}
	while read -r key values; do
		[[ $key == peer.* ]] && key=peer.${ranks:+$ranks.${key#peer.}}
		[[ $word == "$key="* ]] && break
		[[ $key == peer. ]] || key+='='
		names+=("$key")
	done < <(_trainemu_keys "$1")

	if [[ $word != *=* ]]; then
		compopt -o nospace
		_trainemu_offer "${names[*]}"
		return
	fi
	word=${word#*=}
	[[ $1 == --vary && $word == *,* ]] && before=${word%,*}, word=${word##*,}
	if [[ $values == FILE ]]; then
		_trainemu_files -f
	else
		_trainemu_offer "$values" "$before"
	fi
}

# Prints the help's entry for an option on one line, from the name of its value on.
_trainemu_entry() {
	awk -v option="$1" '
		found && !/^    / { exit }
		found { sub(/^ +/, " "); printf "%s", $0 }
		!found && /^  -/ {
			for (i = 1; i <= NF && $i != option && $i != option ","; i++)
				if ($i !~ /^-|,$/)
					next
			if (i > NF)
				next
			found = 1
			rest = substr($0, index($0, " " $i) + 1 + length(option))
			sub(/^(, -[^ ,]*)*/, "", rest)
			printf "%s", rest
		}' <<<"$help"
}

# Completes the value of the option $1. Fails if it takes none.
_trainemu_value() {
	local entry name text list='^[^ ,]+(, [^ ,]+)* or [^ ,]+$'

	entry=$(_trainemu_entry "$1")
	[[ $entry == ' '[^\ []* ]] || return
	read -r name text <<<"$entry"
	text=${text% (*} text=${text#*\'s }
	case $1,$name in
	--fabric,*) _trainemu_offer "$(_trainemu_list fabrics)" ;;
	--model,* | --gpu,* | --stack,*)
		_trainemu_offer "$(_trainemu_list "${1#--}s")"
		((${#COMPREPLY[@]})) || _trainemu_files -f
		;;
	--user,*) _trainemu_offer "$(compgen -u)" ;;
	*,SECTION.KEY=*) _trainemu_setting "$1" ;;
	*,FILE*) _trainemu_files -f ;;
	*,DIR*) _trainemu_files -d ;;
	*,PROGRAM) _trainemu_files -c ;;
	*,[[:lower:]]*\|*) _trainemu_offer "${name//|/ }" ;;
	*)
		[[ $text =~ $list ]] || return 0
		text=${text//,/}
		_trainemu_offer "${text/ or / }"
		;;
	esac
	return 0
}

_trainemu_flags() {
	awk '/^  -/ { for (i = 1; i <= NF && $i ~ /^-|,$/; i++) if ($i ~ /^--/) print $i }' <<<"$help" |
		sed 's/[[,=].*//'
}

# What is neither an option nor the value of one. $1 is the word before.
_trainemu_operand() {
	local usage=${help%%$'\n'*}

	if [[ $subcommand == link && $1 == link ]]; then
		_trainemu_offer set
	elif [[ $subcommand == link ]]; then
		_trainemu_list link-keys | grep -qxF -- "$1" || _trainemu_offer "$(_trainemu_list link-keys)"
	elif [[ $usage == *COMMAND* ]]; then
		_trainemu_offer "$(_trainemu_flags) --"
	elif [[ $usage == *FILE* ]]; then
		_trainemu_files -f
	elif [[ $usage == *DIR* ]]; then
		_trainemu_files -d
	else
		_trainemu_offer "$(_trainemu_flags)"
	fi
}

# After "--" comes the job's own command. Fails if the cursor is not there.
_trainemu_job() {
	local i

	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((i + 1 == COMP_CWORD)); then
			_trainemu_files -c
		else
			_trainemu_files -f
		fi
		return 0
	done
	return 1
}

_trainemu() {
	local program=${1/#\~\//$HOME/} subcommand=${COMP_WORDS[1]} help word=$2 previous words

	program=${program//[\\\"\']/}
	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		help=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
		[[ $word == -* ]] && help='--help --version'
		_trainemu_offer "$help"
		return
	fi
	_trainemu_job && return
	help=$("$program" "$subcommand" --help 2>/dev/null) || return
	# A sweep hands on the options of run.
	[[ $subcommand == sweep ]] && help+=$'\n'$("$program" run --help)

	# COMP_WORDS is cut at each "=". The dot stands for a word that is yet to be begun.
	# shellcheck disable=SC2162 # A backslash is to keep a space in its word.
	read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	word=${words[-1]%.} previous=${words[-2]}
	word=${word#[\"\']}
	[[ $word == --*=* ]] && previous=${word%%=*} word=${word#*=}
	if [[ $previous == -* ]] && _trainemu_value "$previous"; then
		return
	elif [[ $word == -* ]]; then
		_trainemu_offer "$(_trainemu_flags)"
	else
		_trainemu_operand "$previous"
	fi
}

complete -F _trainemu trainemu

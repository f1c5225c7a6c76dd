# Completion of jail for bash. To load it: source <(jail completion bash)

_jail() {
	# bash splits words at =, : and @. Join again what was typed as one word.
	local rest=${COMP_LINE:0:COMP_POINT} words=() word i command=0
	for ((i = 0; i <= COMP_CWORD; i++)); do
		if [[ $i == 0 || $rest == [[:space:]]* ]]; then words+=(""); fi
		rest=${rest#"${rest%%[![:space:]]*}"}
		word=${COMP_WORDS[i]}
		if ((i == COMP_CWORD)); then
			word=$rest
		elif [[ $word == -- && $command == 0 ]]; then
			command=$((i + 1))
		fi
		words[${#words[@]} - 1]+=$word
		rest=${rest:${#word}}
	done

	local answer=() kept=${words[${#words[@]} - 1]%"$2"}
	mapfile -t answer < <(command jail __complete -- "${words[@]:1}" 2>/dev/null)
	COMPREPLY=()
	case ${answer[0]-} in
	list)
		for word in "${answer[@]:1}"; do
			word=${word%%$'\t'*}
			COMPREPLY+=("${word#"$kept"}")
		done
		;;
	files) compopt -o default ;;
	folders) compopt -o dirnames ;;
	command | programs)
		if [[ ${answer[0]} == command ]] && declare -F _command_offset >/dev/null; then
			_command_offset "$command" # of the package bash-completion
		elif [[ ${answer[0]} == programs || $command == "$COMP_CWORD" ]]; then
			compopt -o filenames
			mapfile -t COMPREPLY < <(compgen -c -- "$2")
		else
			compopt -o default
		fi
		;;
	esac
}

complete -F _jail jail

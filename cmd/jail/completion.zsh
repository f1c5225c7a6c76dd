#compdef jail
# Completion of jail for zsh. To load it, after compinit: source <(jail completion zsh)

_jail() {
	local -a answer candidates
	answer=("${(@f)$(command jail __complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
	case $answer[1] in
	list)
		candidates=("${(@)${(@)answer[2,-1]%$'\t'}/$'\t'/:}")
		_describe jail candidates
		;;
	command)
		local dashes=${words[(ie)--]}
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		;;
	*)
		[[ $PREFIX == --*=* ]] && compset -P 1 '*='
		case $answer[1] in
		files) _files ;;
		folders) _files -/ ;;
		programs) _command_names -e ;;
		*) return 1 ;;
		esac
		;;
	esac
}

if [[ $funcstack[1] == _jail ]]; then
	_jail "$@" # loaded from fpath, by the first Tab
else
	compdef _jail jail
fi

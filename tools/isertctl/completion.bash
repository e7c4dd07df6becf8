# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

_isertctl() {
	local cur prev words command='' subject='' word choices prefix=''
	_init_completion -s || return

	for word in "${words[@]:1:${#words[@]}-2}"; do
		case $word in
		list | top | check) command=$word ;;
		portals | connections) subject=$word ;;
		esac
	done

	case $prev in
	-s | --sysroot)
		_filedir -d
		return
		;;
	-d | --delay | -n | --iterations) return ;;
	-o | --output)
		# It answers an unknown column with the known ones.
		choices=$("$1" list "${subject:-connections}" --output=? 2>&1 | sed -n 's/^  //p')
		prefix=${cur%"${cur##*[,+]}"}
		compopt -o nospace 2>/dev/null
		;;
	*)
		case $command:$subject:$cur in
		list:*:-*) choices='--json --sysroot --bytes --noheadings --output' ;;
		top:*:-*) choices='--json --sysroot --bytes --noheadings --delay --iterations' ;;
		*:*:-*) choices='--json --sysroot --help --version' ;;
		list::*) choices='portals connections' ;;
		:*) choices='list top check' ;;
		esac
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$choices" -- "${cur#"$prefix"}")
}

complete -F _isertctl isertctl

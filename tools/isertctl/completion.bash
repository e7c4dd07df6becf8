# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

_isertctl() {
	local cur prev words command='' subject='' word choices prefix=''
	_init_completion -s || return

	for word in "${words[@]:1:${#words[@]}-2}"; do
		case $word in
		list | top | check | metrics | disconnect | reload) command=$word ;;
		portals | connections | luns | history | memory) subject=$word ;;
		esac
	done

	case $prev in
	-s | --sysroot)
		_filedir -d
		return
		;;
	-d | --delay | -n | --iterations | -t | --timeout) return ;;
	-i | --initiator) choices=$("$1" list -H -o initiator 2>/dev/null | grep -x '[[:alnum:].:-]*') ;;
	-p | --portal) choices=$("$1" list portals -H -o address 2>/dev/null) ;;
	-o | --output | -S | --sort)
		# It answers an unknown column with the known ones.
		choices=$("$1" "${command:-list}" "${subject:-connections}" --output=? 2>&1 | sed -n 's/^  //p')
		prefix=${cur%"${cur##*[,+]}"}
		compopt -o nospace 2>/dev/null
		;;
	*)
		case $command:$subject:$cur in
		list:*:-*) choices='--json --sysroot --bytes --noheadings --output' ;;
		top:*:-*) choices='--json --sysroot --bytes --noheadings --delay --iterations --output --sort' ;;
		disconnect:*:-*) choices='--initiator --portal --timeout --now' ;;
		disconnect:*) choices=$("$1" list -H -o id 2>/dev/null) ;;
		*:*:-*) choices='--json --sysroot --help --version' ;;
		list::*) choices='portals connections luns history memory' ;;
		top::*) choices='connections luns' ;;
		:*) choices='list top check metrics disconnect reload' ;;
		esac
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$prefix" -W "$choices" -- "${cur#"$prefix"}")
}

complete -F _isertctl isertctl

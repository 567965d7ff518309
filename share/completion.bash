# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Completion for "pcp perfevent". Other uses of pcp get the shell's default.

_pcp_perfevent_events() {
    local word=$1 before=
    # After a comma or a brace, only the last event is completed.
    [[ $word != *[,\{]* ]] || before=${word%"${word##*[,\{]}"}
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$(pcp perfevent list 2>/dev/null |
        awk '/^[^ ]/ { print $1 }')" -- "${word#"$before"}")
    # The shell takes a colon to end a word, and replaces only what follows it.
    [[ $word != *:* || $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
}

_pcp_perfevent() {
    local words at=0 word previous options=
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
    [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')
    word=${words[-1]} previous=${words[-2]}
    while [[ $at -lt $((${#words[@]} - 1)) && ${words[at]} != perfevent ]]; do at=$((at + 1)); done

    case $((${#words[@]} - 1 - at)):${words[at + 1]:-}:$previous:$word in
    0:*:pcp:*) options=$(compgen -G "$(pmconfig PCP_BINADM_DIR | cut -d = -f 2)/pcp-*" | sed 's/.*pcp-//') ;;
    0:*) return ;;
    1:*) options='list check reload status stat record report verify tables job top --help --version' ;;
    *:--sysroot:* | *:stat:-[oprxI]:* | *:stat:--against:* | *:verify:-c:* | *:tables:--from:* | *:tables:-o:* | *:job:-a:* | *:top:-a:*) return ;;
    *:check:--fail-on:*) options='error unavailable warning' ;;
    *:record:-[oFc]:*) return ;;
    *:record:--call-graph:*) options='fp dwarf' ;;
    *:record:-e:*) _pcp_perfevent_events "$word" && return ;;
    *:record:*:-*) options='-o -e -F -c -a --call-graph --json --help' ;;
    *:record:*) [[ $word == */* ]] || options=$(compgen -c -- "$word") ;;
    *:report:*:-*) options='--callers --folded --json --help' ;;
    *:reload:*) options='--json --help' ;;
    *:top:--by:*) options='job cpu package' ;;
    *:top:--sort:*) options='name cpus efficiency waiting clock ghz ipc misses' ;;
    *:top:*:-*) options='--by --sort -s -t -h -a -S -T --json --help' ;;
    *:job:*:-*) options='-a -h --attempt --json --help' ;;
    *:stat:-[eM]:*) _pcp_perfevent_events "$word" && return ;;
    *:list:*:-*) options='--probe --pmus --sysroot --json --help' ;;
    *:check:*:-*) options='--strict --fail-on --sysroot -C --json --help' ;;
    *:status:*:-*) options='-h -t -a -O --json --help' ;;
    *:stat:*:-*) options='-e -M -p -a -A --per-socket -I -r --against --no-reserve -o -x --json --help' ;;
    *:tables:*:-*) options='--from --sysroot -o --json --help' ;;
    *:verify:*:-*) options='-c --json --help' ;;
    *:verify:*) options='instructions cycles page-faults cgroup memory energy' ;;
    *:list:*) _pcp_perfevent_events "$word" && return ;;
    *:stat:*) [[ $word == */* ]] || options=$(compgen -c -- "$word") ;;
    *) return ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
}

complete -o default -F _pcp_perfevent pcp

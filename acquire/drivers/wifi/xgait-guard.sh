#!/bin/sh
# Usage: xgait-guard PROGRAM [ARGUMENT...]
#
# The sudo rule for a mini-PC runs the CSI Tool's programs through this script, which refuses
# whatever would give the caller more of root's rights than those programs need. Install it with:
#     sudo install -o root -g root -m 755 xgait-guard /usr/local/sbin/
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PATH
cd / || exit

refuse() {
    echo "xgait-guard: $1" >&2
    exit 126
}

# Refuse a path if anyone but root can change it or a folder above it.
check_path() {
    path=$1
    while [ "$path" != / ]; do
        if [ -e "$path" ]; then
            exposed=$(find -H "$path" -prune \( ! -user 0 -o -perm -o+w -o -perm -g+w ! -group 0 \))
            [ -z "$exposed" ] || refuse "others than root can change $path"
        fi
        path=$(dirname "$path")
    done
}

# The logger opens /dev/stdin as root. Linux then opens the file behind it afresh, with root's
# rights, so a caller who could merely read a file could have it overwritten.
case $(readlink "/proc/$$/fd/0") in
pipe:*) ;;
*) [ /dev/stdin -ef /dev/null ] || refuse "the standard input is not an unnamed pipe" ;;
esac

program=$(command -v "$1") || refuse "$1: command not found"
shift
for word in "$program" "$@"; do
    case $word in
    /dev/stdin | /dev/null) ;;
    /*)
        check_path "$word"
        check_path "$(readlink -m "$word")"
        ;;
    esac
done
exec "$program" "$@"

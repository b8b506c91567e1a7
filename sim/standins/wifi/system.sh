#!/bin/sh
# The system programs of a simulated mini-PC, chosen by the name this is called by. They keep the
# card's state as files in $XGAIT_CARD, and fail with the real programs' words.
card=$XGAIT_CARD wlan=$XGAIT_CARD_NAME
fail() { echo "$2" >&2; exit "$1"; }
exists() { [ -s "$card/$1.type" ] && ! [ -e "$XGAIT_FAULTS.gone" ]; }
is_up() { [ -s "$card/$1.up" ]; }

case "${0##*/} $*" in
"sudo -n "*)
    [ -e "$card/no_sudo" ] && fail 1 "sudo: a password is required"
    program=${0%/*}/${2##*/}
    [ -x "$program" ] || fail 1 "sudo: $2: command not found"
    shift 2
    exec "$program" "$@" ;;
"xgait-guard "*) exec "${0%/*}/sudo" -n "$@" ;;
"modprobe -r iwldvm") ;;
"modprobe -r iwlwifi")
    if [ -e "$XGAIT_FAULTS.stalled" ]; then rm "$XGAIT_FAULTS.stalled"; fi
    for state in connector_log "$wlan.type" "$wlan.up" mon0.type mon0.up channel rate_word; do
        : >"$card/$state"
    done ;;
"modprobe iwlwifi connector_log="*)
    [ -s "$card/$wlan.type" ] && exit 0
    [ -e "$card/old_stock_driver" ] && fail 1 \
        "FATAL: Error inserting iwlwifi: Unknown symbol in module, or unknown parameter (see dmesg)"
    [ -e "$card/stock_driver" ] || echo $((${2#*=})) >"$card/connector_log"
    echo managed >"$card/$wlan.type" ;;
"modprobe "*) fail 1 "modprobe: FATAL: Module $1 not found." ;;
"cat /sys/module/iwlwifi/parameters/connector_log")
    read -r value <"$card/connector_log" || fail 1 "cat: $1: No such file or directory"
    echo "$value" ;;
"cat "*) exec /bin/cat "$@" ;;
"dmesg "*)
    # The load at boot found Intel's own file, which has the same version as the CSI Tool's.
    say() { echo "[    9.1] iwlwifi 0000:03:00.0: $1"; }
    mismatch="Firmware size does not match iwlwifi-5000-2.ucode.sigcomm2010."
    say "$mismatch"
    say "loaded firmware version 8.24.2.12 op_mode iwldvm"
    [ -e "$card/stock_firmware" ] && say "$mismatch"
    [ -e "$card/newer_firmware" ] && version=8.83.5.1 || version=8.24.2.12
    say "loaded firmware version $version op_mode iwldvm" ;;
"ip -o addr show dev "*)
    [ -e "$card/ssh_over_card" ] && echo "3: $5    inet 127.0.0.1/24 scope global $5"
    exit 0 ;;
"ip link set dev "*)
    exists "$4" || fail 1 "Cannot find device \"$4\""
    if [ "$5" = up ]; then echo up; fi >"$card/$4.up" ;;
"iw dev") printf 'phy#0\n\tInterface %s\n' "$wlan" ;;
"iw dev "*)
    exists "$2" || fail 237 "command failed: No such device (-19)"
    read -r type <"$card/$2.type"
    busy="command failed: Device or resource busy (-16)"
    case "$3 $4" in
    "set type") is_up "$2" && fail 240 "$busy"; echo "$5" >"$card/$2.type" ;;
    "interface add") echo "$7" >"$card/$5.type" ;;
    "set channel")
        [ "$type" = monitor ] && is_up "$2" && ! [ -e "$XGAIT_FAULTS.busy" ] || fail 240 "$busy"
        echo "$5 $6" >"$card/channel" ;;
    "info ") printf 'Interface %s\n\ttype %s\n' "$2" "$type"
        if read -r channel <"$card/channel"; then printf '\tchannel %s\n' "$channel"; fi ;;
    *) fail 1 "Usage: iw [options] command" ;;
    esac ;;
"find /sys/kernel/debug -name monitor_tx_rate -exec /usr/bin/tee {} +")
    [ -e "$card/no_debugfs" ] || exec tee "$card/rate_word" ;;
"python3 -ESc "*) exec "$XGAIT_PYTHON" -ES "$XGAIT_PROGRAMS" python "$2" ;;
"log_to_file "* | "random_packets "* | "feitcsi "*)
    exec "$XGAIT_PYTHON" -ES "$XGAIT_PROGRAMS" "${0##*/}" "$@" ;;
*) fail 1 "${0##*/}: not simulated: $*" ;;
esac

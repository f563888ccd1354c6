# as_root REASON COMMAND...: runs COMMAND, through sudo if need be and then saying why.
as_root() {
    local reason=$1
    shift
    if ((EUID == 0)); then
        "$@"
    else
        echo "Using sudo $reason." >&2
        sudo "$@"
    fi
}

#!/bin/sh
# Runs a command as root in a mount namespace where users, groups and sudoers can be changed
# freely: each change to these folders lands in memory, and is gone when the command ends.
set -eu
if [ -z "${SAYSO_THROWAWAY:-}" ]; then
    SAYSO_THROWAWAY=$(mktemp -d)
    export SAYSO_THROWAWAY
    trap 'rmdir "$SAYSO_THROWAWAY"' EXIT
    unshare --mount --propagation private "$0" "$@"
    exit
fi

overlay() {
    layer=$(mktemp -d -p "$SAYSO_THROWAWAY")
    mkdir "$layer/upper" "$layer/work"
    mount -t overlay overlay -o "lowerdir=$1,upperdir=$layer/upper,workdir=$layer/work" "$2"
}

mount -t tmpfs throwaway "$SAYSO_THROWAWAY"
mount -t tmpfs -o mode=755 throwaway /run
checkout=$PWD
mkdir /run/checkout
overlay "$checkout" /run/checkout
for folder in /etc /home /opt /root /srv /usr /var; do
    overlay "$folder" "$folder"
done

# `saysod install` refuses code that others can write or cannot reach, so the checkout moves to /opt.
mkdir -p /opt/checkout
mount --bind /run/checkout /opt/checkout
umount /run/checkout
cd /opt/checkout
# Each start of a sandbox searches /opt, and no test here needs these many files.
for unused in .hypothesis .mypy_cache .real/home-assistant .real/python-* .real/mitmproxy .real/onedoor .real/sandbox-runtime; do
    [ ! -d "$unused" ] || [ -L "$unused" ] || mount -t tmpfs -o mode=755 throwaway "$unused"
done
grep -IlsF "$checkout" .venv/bin/* .venv/lib/*/site-packages/*.pth .venv/lib/*/site-packages/__editable__* |
    xargs sed -i "s|$checkout|$PWD|g"

# Its Python may be inside a private home.
path=$(readlink -f .venv/bin/python)
while path=$(dirname "$path") && [ "$path" != / ]; do
    case $path in /home/* | /opt/* | /root | /root/* | /srv/* | /usr/* | /var/*) chmod o+x "$path" ;; esac
done
exec "$@"

#!/bin/sh
# Runs a command as root with a network of its own: only loopback, where names that end in .test
# resolve as tests/support/hosts says.
set -eu
if [ -z "${SAYSO_OWN_NETWORK:-}" ]; then
    SAYSO_OWN_NETWORK=1 exec unshare --net --mount --propagation private "$0" "$@"
fi
ip link set lo up
mount --bind "$(dirname "$0")/hosts" /etc/hosts
exec "$@"

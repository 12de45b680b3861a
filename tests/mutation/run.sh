#!/bin/sh
# Mutants run in a copy of the tree, and with only loopback, since one may have lost its guards.
set -eu
tree=$PWD
# In memory, where the store's syncs cost nothing.
scratch=$(mktemp -d /dev/shm/mutate.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/tree" "$scratch/tmp" .mutation_cache
git ls-files -z --cached --others --exclude-standard |
	tar -c --null --ignore-failed-read -T - | tar -x -C "$scratch/tree"
cd "$scratch/tree"
export PYTHONPATH="$PWD:$PWD/gate:$PWD/config:$PWD/adapters:$PWD/bot:$PWD/client"
# Its own process ids too, so that no mutant outlives the run.
TMPDIR=$scratch/tmp unshare -rnp --kill-child --mount-proc \
	sh -c 'ip link set lo up && "$@"' - \
	"$tree/.venv/bin/python" -m tests.mutation --state "$tree/.mutation_cache/state.json" "$@"

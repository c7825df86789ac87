# shellcheck shell=sh
# Usage: sh activated.sh PREFIX COMMAND...
# Runs a command in an environment, wherever that has been moved or unpacked.
CONDA_PREFIX=$(cd "$1" && pwd -P) || exit
shift
PATH=$CONDA_PREFIX/bin:$PATH
export CONDA_PREFIX PATH
for hook in "$CONDA_PREFIX"/etc/conda/activate.d/tfsmith-*.sh; do
    # shellcheck disable=SC1090
    [ ! -f "$hook" ] || . "$hook"
done
exec "$@"

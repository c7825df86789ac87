# shellcheck shell=sh
# Packages under ~/.local would otherwise come before the environment's own.
_TFSMITH_NO_USER_SITE=${PYTHONNOUSERSITE-}
export PYTHONNOUSERSITE=1

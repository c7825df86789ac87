# shellcheck shell=sh
[ -n "${_TFSMITH_NO_USER_SITE-}" ] || unset PYTHONNOUSERSITE
unset _TFSMITH_NO_USER_SITE

# shellcheck shell=sh
# Usage: sh tfsmith/start.sh task|supervisor
# What YARN starts. The user's words are all in job.json, so that no shell ever reads them.
unset PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=1
export LANG="${LANG:-C.UTF-8}" PYTHONIOENCODING=utf-8
# YARN's copy of the environment is shared, so conda-unpack cannot mend OpenSSL's path in it.
if [ -f environment/ssl/cacert.pem ]; then
    export SSL_CERT_FILE="${SSL_CERT_FILE:-$PWD/environment/ssl/cacert.pem}"
fi
exec sh tfsmith/activated.sh environment python "tfsmith/$1.py"

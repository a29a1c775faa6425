#!/bin/sh
# A release of the stand-in is this script with its version filled in. The commands that Slipway runs at
# every poll are handled here, as starting Node for them would double the suite's time.
version=@VERSION@

case "$*" in
  version) echo $version ;;
  'status -o json')
    # Like k0s, it sets no limit on the wait, and ignores SIGTERM.
    trap '' TERM
    [ -S /run/k0s/status.sock ] && exec curl -sS --unix-socket /run/k0s/status.sock http://localhost/status
    echo 'Error: status: can'\''t get "status" via "/run/k0s/status.sock"' >&2
    exit 1
    ;;
  'kubectl '*)
    shift
    KUBECONFIG=${KUBECONFIG:-/var/lib/k0s/pki/admin.conf} exec /opt/lab/tools/bin/kubectl "$@"
    ;;
  *) exec /opt/lab/node /opt/lab/stand-in.cjs $version "$0" "$@" ;;
esac

#!/bin/sh
# The page may or may not have TLS. Its certificate is for other names than this one, and nothing secret is sent.
ask() { curl --fail --silent --insecure --noproxy '*' --max-time 2 "$1://127.0.0.1:${PORT:-8080}/healthz"; }
ask https || ask http || exit 1

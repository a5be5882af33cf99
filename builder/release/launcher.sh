#!/bin/sh
# Starts the release archive's nvbuild on the libraries that came with it. No program that it starts gets them.
own=$(readlink -f "$0") || exit
own=${own%/*/*}/lib/nvbuild
# They look for the host's certificates where Debian has them.
if [ ! -e /etc/ssl/certs/ca-certificates.crt ] && [ -e /etc/pki/tls/certs/ca-bundle.crt ]; then
    export SSL_CERT_FILE="${SSL_CERT_FILE:-/etc/pki/tls/certs/ca-bundle.crt}"
fi
exec "$own/loader" --inhibit-cache --library-path "$own" --argv0 nvbuild "$own/nvbuild" "$@"

#!/bin/sh
# Make what compose.yaml needs: a certificate, random passwords and two accounts. What exists is kept.
# Usage: prepare.sh SITE_FILE NAME, where NAME is this machine's DNS name or IPv4 address on the venue's network.
set -eu
if [ $# != 2 ] || [ ! -f "$1" ]; then echo "Usage: prepare.sh SITE_FILE NAME" >&2 && exit 2; fi
here=$(cd "$(dirname "$0")" && pwd) name=$2
umask 022
mkdir -p "$here/site" "$here/secrets"
[ -e "$here/site/site.toml" ] || cat "$1" >"$here/site/site.toml"
cd "$here"
# Containers read the files as users of their own, so it is the folders that keep others out.
chmod 700 . secrets
grep -q '^\[mqtt\]' site/site.toml ||
    printf '\n[mqtt]\nurl = "mqtt://crowdbaro@mosquitto"\npassword_file = "/run/secrets/mqtt-crowdbaro"\n' >>site/site.toml
[ -e .env ] || echo "CROWDBARO_NAME=$name" >.env

for secret in admin grafana mqtt-crowdbaro mqtt-subscriber mqtt-radio; do
    [ -s "secrets/$secret" ] || openssl rand -hex 16 | tr -d '\n' >"secrets/$secret"
done
if [ ! -s secrets/cert.pem ]; then
    case $name in *[!0-9.]*) own=DNS:$name ;; *) own=IP:$name ;; esac
    openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=crowdbaro -keyout secrets/key.pem \
        -addext "subjectAltName=$own,DNS:crowdbaro,DNS:localhost,IP:127.0.0.1" -out secrets/cert.pem 2>/dev/null
    chmod 644 secrets/key.pem
fi
if [ ! -s secrets/metrics-token ]; then
    add="${CROWDBARO:-docker compose run --rm -T --no-deps crowdbaro} user add --data-dir ${DATA:-/data}"
    $add admin --role admin <secrets/admin
    $add prometheus --role viewer --token >secrets/metrics-token </dev/null
fi
echo "Now run: docker compose up -d. The page is https://$name:8080, for 'admin' with the password in $here/secrets/admin"

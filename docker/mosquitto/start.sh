#!/bin/sh
# Each secret named mqtt-USER is that user's password.
set -eu
umask 077
for file in /run/secrets/mqtt-*; do
    printf '%s:%s\n' "${file##*/mqtt-}" "$(cat "$file")"
done >/mosquitto/data/passwords
mosquitto_passwd -U /mosquitto/data/passwords
exec mosquitto -c /mosquitto/config/mosquitto.conf

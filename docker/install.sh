#!/bin/sh
# Install crowdbaro with GStreamer into /opt/crowdbaro, on Debian 12, as root. Usage: install.sh cpu|gpu
set -eu
case ${1:-} in
    cpu) extras=gstreamer ;;
    gpu) extras=gstreamer,gpu ;;
    *) echo "Usage: install.sh cpu|gpu" >&2 && exit 2 ;;
esac
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends ca-certificates curl python3 python3-venv \
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-libav \
    gir1.2-gstreamer-1.0 gir1.2-gst-plugins-base-1.0 libgirepository-1.0-1 libcairo-gobject2

# PyGObject is compiled. What is installed only for that goes again.
tools=
for package in gcc libcairo2-dev libgirepository1.0-dev pkg-config python3-dev; do
    dpkg -s "$package" >/dev/null 2>&1 || tools="$tools $package"
done
# shellcheck disable=SC2086
apt-get install -y -qq --no-install-recommends $tools
python3 -m venv /opt/crowdbaro
/opt/crowdbaro/bin/pip install --quiet --no-cache-dir "$(dirname "$0")/..[$extras]"
# shellcheck disable=SC2086
apt-get purge -y -qq --autoremove $tools
apt-get clean
rm -rf /var/lib/apt/lists/*

groupadd --gid 10001 crowdbaro
useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin crowdbaro
install -d -o crowdbaro -g crowdbaro -m 750 /data

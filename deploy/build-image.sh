#!/bin/bash
# Builds the CPU image with no Docker engine and no registry, and tries it with no network.
# Needs root, and Debian's buildah, debootstrap and iproute2.
#
#   deploy/build-image.sh [ARCHIVE]    ARCHIVE is written for `docker load`; the rest is deleted
set -euo pipefail

archive=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker # the OCI format drops the health check
buildah=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")

make_base() {
    local container
    container=$("${buildah[@]}" from scratch)
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm \
        "$("${buildah[@]}" mount "$container")" >"$work/debootstrap.log"
    "${buildah[@]}" commit --quiet --rm "$container" sfumato-base
}

# The build trusts what this machine trusts, and none of that stays in the image.
build() {
    "${buildah[@]}" build --pull-never --target cpu --tag sfumato \
        --build-arg BASE_IMAGE=localhost/sfumato-base \
        --volume /etc/ssl/certs/ca-certificates.crt:/run/host-ca.crt:ro \
        --build-arg PIP_CERT=/run/host-ca.crt --build-arg SSL_CERT_FILE=/run/host-ca.crt \
        --build-arg HF_ENDPOINT --build-arg HF_HUB_DISABLE_XET --build-arg HF_HUB_ETAG_TIMEOUT \
        --build-arg HF_HUB_DOWNLOAD_TIMEOUT .
}

try_offline() {
    local container
    container=$("${buildah[@]}" from --pull-never sfumato)
    "${buildah[@]}" inspect --type image sfumato >"$work/image.json"
    unshare --net sh -c 'ip link set lo up && exec "$@"' - \
        "${buildah[@]}" run --volume "$work/image.json:/run/image.json:ro" "$container" \
        python - /run/image.json <deploy/try_image.py
}

make_base
build
try_offline
"${buildah[@]}" images sfumato
if [ -n "$archive" ]; then
    "${buildah[@]}" push sfumato "docker-archive:$archive:sfumato:latest"
fi

# docker build -t sfumato .                     runs on the CPU
# docker build -t sfumato:cuda --target cuda .  runs on an NVIDIA GPU
ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${BASE_IMAGE} AS system
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libgomp1 python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home sfumato \
    && install -d -m 0770 -o sfumato -g root /data
ENV PATH=/opt/sfumato/bin:$PATH SFUMATO_DATA_DIR=/data SFUMATO_CACHE_DIR=/var/cache/sfumato \
    ORT_DISABLE_TELEMETRY=1

FROM system AS build
# For a network with its own certificate authority or model hub.
ARG PIP_CERT SSL_CERT_FILE HF_ENDPOINT
ARG HF_HUB_DISABLE_XET HF_HUB_DOWNLOAD_TIMEOUT HF_HUB_ETAG_TIMEOUT
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY . .
# The hub's files go to a folder that no later stage copies: only the built graphs are needed.
RUN python3 -m venv /opt/sfumato \
    && pip install --constraint requirements.lock . \
    && HF_HOME=/tmp/hub sfumato pull

FROM build AS build-cuda
ARG PIP_CERT
RUN version=$(python -c "import onnxruntime; print(onnxruntime.__version__)") \
    && pip uninstall --yes onnxruntime \
    && pip install --constraint requirements.lock "onnxruntime-gpu[cuda,cudnn]==$version"

FROM system AS server
COPY --from=build --chown=sfumato:root /var/cache/sfumato /var/cache/sfumato
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["python", "-c", \
    "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["sfumato"]
CMD ["serve", "--host", "0.0.0.0"]

FROM server AS cuda
COPY --from=build-cuda /opt/sfumato /opt/sfumato
ENV SFUMATO_DEVICE=cuda NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM server AS cpu
COPY --from=build /opt/sfumato /opt/sfumato

# From the repository's root: docker build -f docker/Dockerfile --target cpu -t crowdbaro:0.2.0 .
FROM debian:12-slim AS base
COPY docker/healthcheck.sh /usr/local/bin/crowdbaro-healthcheck
ENV PATH=/opt/crowdbaro/bin:$PATH XDG_CACHE_HOME=/data/cache
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=4s --start-period=60s CMD ["crowdbaro-healthcheck"]
ENTRYPOINT ["crowdbaro"]
CMD ["--help"]

FROM base AS gpu
RUN --mount=target=/source /source/docker/install.sh gpu
# The NVIDIA Container Toolkit adds the driver. `video` is for NVDEC.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
USER 10001:10001
VOLUME /data

FROM base AS cpu
RUN --mount=target=/source /source/docker/install.sh cpu
USER 10001:10001
VOLUME /data

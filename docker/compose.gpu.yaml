# docker compose -f compose.yaml -f compose.gpu.yaml up -d
services:
  crowdbaro:
    image: crowdbaro:0.2.0-gpu
    build: { target: gpu }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu, compute, utility, video] }]

apiVersion: v2
name: crowdbaro
description: A Deployment for each area of a site, and one for the hub that joins them
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"

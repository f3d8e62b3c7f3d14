apiVersion: v2
name: coremask
description: A DRA driver that gives each claim its own compute units and a memory cap on a shared GPU.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.34.0-0"

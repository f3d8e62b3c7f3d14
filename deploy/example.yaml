# Two pods that share a card. Each prints the variables that confine it.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: small
spec:
  spec:
    devices:
      requests:
        - name: slice
          exactly:
            deviceClassName: gpu.coremask
            capacity:
              requests: { units: 32, memory: 16Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: small
spec:
  replicas: 2
  selector:
    matchLabels: { app: small }
  template:
    metadata:
      labels: { app: small }
    spec:
      resourceClaims:
        - { name: gpu, resourceClaimTemplateName: small }
      containers:
        - name: show
          image: docker.io/library/debian:stable-slim
          command: [sh, -c, "env | grep -E 'HSA_|COREMASK_'; exec sleep infinity"]
          resources:
            claims: [{ name: gpu }]

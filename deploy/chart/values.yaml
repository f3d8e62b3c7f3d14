# Built from deploy/Containerfile.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# A catalogue name such as mi300x makes every node serve that many modelled cards, and turns the two below off.
device: ""
gpus: 1

amd:
  enabled: true
  # Node Feature Discovery sets this label under AMD's GPU Operator.
  nodeSelector:
    feature.node.kubernetes.io/amd-gpu: "true"

nvidia:
  enabled: true
  # NVIDIA's GPU Operator sets this label.
  nodeSelector:
    nvidia.com/gpu.present: "true"
  # The runtime that brings the driver's libraries and programs into a container. Empty if it is the default one.
  runtimeClassName: nvidia
  # Leases on the host look for a daemon in this default folder too.
  mpsPipeDirectory: /tmp/nvidia-mps

kubeletDir: /var/lib/kubelet
cdiDir: /var/run/cdi
# Probes and metrics.
port: 9464

priorityClassName: system-node-critical
tolerations:
  - { key: amd.com/gpu, operator: Exists, effect: NoSchedule }
  - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
resources:
  requests: { cpu: 10m, memory: 128Mi }

{{- if and .Values.nvidia.enabled (not .Values.device) }}
# One daemon for each node, apart from the driver: its end would break every client.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: coremask-mps
  namespace: {{ .Release.Namespace }}
spec:
  # An upgrade replaces it only when you have drained the node and deleted the pod.
  updateStrategy: { type: OnDelete }
  selector:
    matchLabels: { app.kubernetes.io/name: coremask, app.kubernetes.io/component: mps }
  template:
    metadata:
      labels: { app.kubernetes.io/name: coremask, app.kubernetes.io/component: mps }
    spec:
      {{- include "coremask.pod" (dict "root" . "pool" .Values.nvidia) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: mps
          {{- include "coremask.image" . | nindent 10 }}
          # In the foreground, and for all users at once. A daemon that saw a MIG instance would serve only that.
          command:
            - sh
            - -ec
            - |
              cards=$(nvidia-smi --query-gpu=uuid,mig.mode.current --format=csv,noheader)
              export CUDA_VISIBLE_DEVICES="$(echo "$cards" | grep -v Enabled | cut -d, -f1 | paste -sd,)"
              exec nvidia-cuda-mps-control -f -M
          env:
            {{- include "coremask.mpsEnv" .Values.nvidia | nindent 12 }}
            - { name: CUDA_MPS_LOG_DIRECTORY, value: /tmp }
          securityContext: { privileged: true }
          readinessProbe:
            exec: { command: [sh, -c, "echo get_server_list | nvidia-cuda-mps-control"] }
            timeoutSeconds: 10
          volumeMounts: [{ name: mps, mountPath: {{ quote .Values.nvidia.mpsPipeDirectory }} }]
      volumes:
        - { name: mps, hostPath: { path: {{ quote .Values.nvidia.mpsPipeDirectory }}, type: DirectoryOrCreate } }
{{- end }}

{{- $pools := dict "amd" .Values.amd "nvidia" .Values.nvidia }}
{{- if .Values.device }}
{{- $pools = dict "modelled" (dict "enabled" true) }}
{{- end }}
{{- range $name, $pool := $pools }}
{{- if $pool.enabled }}
{{- /* Each has the same path in the pod as on the host, since the kubelet and the runtime are told of files there. */}}
{{- $folders := dict "registry" (print $.Values.kubeletDir "/plugins_registry") "plugin" (print $.Values.kubeletDir "/plugins/gpu.coremask") "cdi" $.Values.cdiDir "ledger" "/var/lib/coremask" "accounts" "/var/tmp" }}
{{- with $pool.mpsPipeDirectory }}
{{- $_ := set $folders "mps" . }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: coremask-{{ $name }}
  namespace: {{ $.Release.Namespace }}
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: coremask, app.kubernetes.io/component: {{ $name }} }
  template:
    metadata:
      labels: { app.kubernetes.io/name: coremask, app.kubernetes.io/component: {{ $name }} }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: {{ quote $.Values.port }} }
    spec:
      {{- include "coremask.pod" (dict "root" $ "pool" $pool) | nindent 6 }}
      {{- if and (eq $name "amd") $.Values.nvidia.enabled $.Values.nvidia.nodeSelector }}
      # Two drivers on a node with both labels would take each other's sockets and slice.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range $label, $value := $.Values.nvidia.nodeSelector }}
              - matchExpressions: [{ key: {{ quote $label }}, operator: NotIn, values: [{{ quote $value }}] }]
              {{- end }}
      {{- end }}
      serviceAccountName: coremask
      initContainers:
        # The host's users keep their leases in this folder as soon as it exists. An administrator's own mode stays.
        - name: share-ledger
          {{- include "coremask.image" $ | nindent 10 }}
          command: [find, /var/lib/coremask, -maxdepth, "0", -empty, -perm, "755", -exec, chmod, "1777", "{}", +]
          securityContext: { readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: ledger, mountPath: /var/lib/coremask }]
      containers:
        - name: driver
          {{- include "coremask.image" $ | nindent 10 }}
          args:
            - kubernetes
            - {{ print "--kubelet-dir=" $.Values.kubeletDir | quote }}
            - {{ print "--cdi-dir=" $.Values.cdiDir | quote }}
            - --listen={{ $.Values.port }}
            {{- with $.Values.device }}
            - {{ print "--device=" . | quote }}
            - --gpus={{ $.Values.gpus }}
            {{- end }}
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            {{- if $pool.mpsPipeDirectory }}
            {{- include "coremask.mpsEnv" $pool | nindent 12 }}
            {{- end }}
          # It must open the cards, and read the variables of every user's processes.
          securityContext: { privileged: true, readOnlyRootFilesystem: {{ not $pool.mpsPipeDirectory }} }
          resources: {{ toJson $.Values.resources }}
          ports: [{ name: http, containerPort: {{ $.Values.port }} }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 10 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 10 }
          volumeMounts:
            {{- range $volume, $path := $folders }}
            - { name: {{ $volume }}, mountPath: {{ quote $path }} }
            {{- end }}
      volumes:
        {{- range $volume, $path := $folders }}
        - { name: {{ $volume }}, hostPath: { path: {{ quote $path }}, type: DirectoryOrCreate } }
        {{- end }}
{{- end }}
{{- end }}

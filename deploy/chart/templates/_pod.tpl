{{/* What the driver's pods and the MPS daemon's have in common. It takes the root context and a pool's values. */}}
{{- define "coremask.pod" -}}
{{- $values := .root.Values -}}
{{- /* Leases of the host are known by their processes, and so are an MPS daemon's clients. */ -}}
hostPID: true
priorityClassName: {{ $values.priorityClassName | quote }}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
tolerations: {{ toJson $values.tolerations }}
nodeSelector: {{ toJson (.pool.nodeSelector | default dict) }}
{{- with .pool.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
{{- if .pool.mpsPipeDirectory }}
hostIPC: true
{{- end }}
{{- end }}

{{- define "coremask.image" -}}
image: {{ required "Build deploy/Containerfile, and name it with --set image=..." .Values.image | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
{{- end }}

{{- define "coremask.mpsEnv" -}}
- { name: NVIDIA_VISIBLE_DEVICES, value: all }
- { name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility" }
- { name: CUDA_MPS_PIPE_DIRECTORY, value: {{ quote .mpsPipeDirectory }} }
{{- end }}

{{- range $name, $vendor := dict "gpu.coremask" "" "amd.gpu.coremask" "amd" "nvidia.gpu.coremask" "cuda" }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: {{ $name }}
spec:
  selectors:
    - cel:
        expression: device.driver == "gpu.coremask"{{ with $vendor }} && device.attributes["gpu.coremask"].vendor == "{{ . }}"{{ end }}
{{- end }}

{{- /* `helm template` knows no kinds, and then the version is only its own guess. */}}
{{- $knowsCluster := .Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass" }}
{{- if or (not $knowsCluster) (semverCompare "<1.35.0-0" .Capabilities.KubeVersion.Version) }}
# For a request's second device, the scheduler of 1.34 reads past the end of a card's slice, and crashes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: coremask-count
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [resourceclaims, resourceclaimtemplates] }
  variables:
    - name: requests
      expression: '(request.kind.kind == "ResourceClaim" ? object.spec : object.spec.spec).?devices.?requests.orValue([])'
  validations:
    - expression: >-
        variables.requests.all(entry, (has(entry.exactly) ? [entry.exactly] : entry.?firstAvailable.orValue([])).all(ask,
        !ask.deviceClassName.endsWith("gpu.coremask") || ask.?count.orValue(0) == 1))
      message: >-
        On Kubernetes 1.34, a request for gpu.coremask must be for one device, or the scheduler would crash.
        Write one request for each card.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: coremask-count
spec:
  policyName: coremask-count
  validationActions: [Deny]
{{- end }}

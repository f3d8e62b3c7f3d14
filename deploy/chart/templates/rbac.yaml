apiVersion: v1
kind: ServiceAccount
metadata:
  name: coremask
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: coremask
rules:
  # The kubelet passes only a claim's name.
  - { apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get] }
  # A slice is deleted only if the feature gate is off.
  - { apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [create, patch, delete, watch] }
  # The node owns the slice, and a pod must not give one container two slices.
  - { apiGroups: [""], resources: [nodes, pods], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: coremask
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coremask }
subjects: [{ kind: ServiceAccount, name: coremask, namespace: {{ .Release.Namespace }} }]
---
# RBAC cannot keep a driver to its own node's slices.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: coremask
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [resourceslices] }
  matchConditions:
    - name: from-the-driver
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:coremask"
  variables:
    - name: spec
      expression: '(request.operation == "DELETE" ? oldObject : object).spec'
    - name: node
      expression: request.userInfo.extra[?"authentication.kubernetes.io/node-name"][0].orValue("")
  validations:
    - expression: variables.spec.driver == "gpu.coremask" && variables.spec.?nodeName.orValue("-") == variables.node
      message: coremask may change only its own slice, of the node that its token is bound to.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: coremask
spec:
  policyName: coremask
  validationActions: [Deny]

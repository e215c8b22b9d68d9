# SPDX-License-Identifier: BSD-3-Clause
# What the agent may ask of the API server. The switch asks nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vecnet-agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vecnet-agent
rules:
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}
  # From Kubernetes 1.36, writing a device's status needs this as well.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/driver]
    resourceNames: [dra.vecnet]
    verbs: ["associated-node:patch"]
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # Its UID stands for the cluster in the pods' MACs.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vecnet-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vecnet-agent}
subjects: [{kind: ServiceAccount, name: vecnet-agent}]
---
# Each address that is in use is a Lease in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vecnet-agent
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vecnet-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vecnet-agent}
subjects: [{kind: ServiceAccount, name: vecnet-agent}]

# SPDX-License-Identifier: BSD-3-Clause
apiVersion: v1
kind: Namespace
metadata:
  name: vecnet
  labels:
    # For the node's network and directories. Tenants' namespaces can be restricted.
    pod-security.kubernetes.io/enforce: privileged

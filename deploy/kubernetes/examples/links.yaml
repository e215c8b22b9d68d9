# SPDX-License-Identifier: BSD-3-Clause
# Two pods on the network blue, with no privilege. One sends frames, and the other sends them back.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: blue
spec:
  spec:
    devices:
      requests:
        # This name makes the link vecring:net1/eth0 in the pod.
        - name: net1
          exactly: {deviceClassName: blue}
---
apiVersion: v1
kind: Pod
metadata:
  name: echo
spec:
  resourceClaims: [{name: blue, resourceClaimTemplateName: blue}]
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: echo
      image: localhost/vecnet
      imagePullPolicy: IfNotPresent
      command: [vecnet-l2fwd, -i, "vecring:net1/eth0", --mac-updating, --stats-period=0]
      resources: {claims: [name: blue]}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: tester
spec:
  resourceClaims: [{name: blue, resourceClaimTemplateName: blue}]
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  terminationGracePeriodSeconds: 1
  containers:
    - name: tester
      image: localhost/vecnet
      imagePullPolicy: IfNotPresent
      command: [sleep, infinity]
      resources: {claims: [name: blue]}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

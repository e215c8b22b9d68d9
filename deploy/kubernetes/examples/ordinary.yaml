# SPDX-License-Identifier: BSD-3-Clause
# An ordinary web server on the network green. It gets the interface net1, with an address.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: green
spec:
  spec:
    devices:
      requests:
        - name: net1
          exactly: {deviceClassName: green}
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  resourceClaims: [{name: green, resourceClaimTemplateName: green}]
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  terminationGracePeriodSeconds: 1
  containers:
    - name: web
      image: localhost/vecnet
      imagePullPolicy: IfNotPresent
      command: [busybox, httpd, -f, -p, "8080", -h, /usr/share]
      resources: {claims: [name: green]}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

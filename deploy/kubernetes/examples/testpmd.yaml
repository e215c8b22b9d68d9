# SPDX-License-Identifier: BSD-3-Clause
# Stock testpmd on the network blue, sending each frame back. It uses the template of links.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: testpmd
spec:
  resourceClaims: [{name: blue, resourceClaimTemplateName: blue}]
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: testpmd
      image: localhost/vecnet-testpmd
      imagePullPolicy: IfNotPresent
      command:
        - dpdk-testpmd
        - --no-huge
        - --no-pci
        - --vdev=net_vecring0,domain=net1,link=eth0
        - --
        - --total-num-mbufs=4096
        - --no-mlockall
        - --forward-mode=macswap
        - --stats-period=60
      resources: {claims: [name: blue]}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

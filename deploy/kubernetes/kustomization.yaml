# SPDX-License-Identifier: BSD-3-Clause
# kubectl apply -k deploy/kubernetes
#
# docs/kubernetes.md has the steps. First name the nodes' uplink in switch.conf.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: vecnet
resources: [namespace.yaml, access.yaml, switch.yaml, agent.yaml]

# Its name has a hash of the file, so an edit restarts the switches, one node at a time.
configMapGenerator:
  - name: vecnet-switch
    files: [switch.conf]

# Where the nodes find the images that scripts/build-images.sh has made.
images:
  - name: vecnet
    newName: localhost/vecnet
  - name: vecnet-agent
    newName: localhost/vecnet-agent

# For a NIC under DPDK, with hugepages and isolated CPUs:
# patches: [path: nic.yaml]

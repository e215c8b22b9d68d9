# SPDX-License-Identifier: BSD-3-Clause
# A patch that gives the switch a NIC, hugepages and isolated CPUs. Name it in kustomization.yaml.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vecnet-switch
spec:
  template:
    spec:
      containers:
        - name: switch
          # A worker runs on each CPU that the kubelet has given it, which differ from node to node.
          command:
            - sh
            - -c
            - exec vecnet-l2fwd --busy-poll --cpus="$(awk '/^Cpus_allowed_list/ {print $2}' /proc/self/status)" "$@"
            - sh
          securityContext:
            # A pod may open /dev/vfio only if it is privileged, or has it from a device plug-in.
            privileged: true
            allowPrivilegeEscalation: true
          # With requests equal to limits, the static CPU manager sets these CPUs aside.
          resources:
            requests: &switch {cpu: "2", memory: 2Gi, hugepages-2Mi: 2Gi}
            limits: *switch
          volumeMounts:
            - {name: vfio, mountPath: /dev/vfio}
        - name: metrics
          resources:
            requests: &metrics {cpu: 100m, memory: 64Mi}
            limits: *metrics
      volumes:
        - {name: vfio, hostPath: {path: /dev/vfio, type: Directory}}

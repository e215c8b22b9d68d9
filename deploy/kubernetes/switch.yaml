# SPDX-License-Identifier: BSD-3-Clause
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vecnet-switch
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: vecnet-switch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: vecnet-switch}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9436"
        prometheus.io/path: /cgi-bin/metrics
    spec:
      priorityClassName: system-node-critical
      hostNetwork: true
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: switch
          image: vecnet
          imagePullPolicy: IfNotPresent
          command: [vecnet-l2fwd]
          args:
            - --conf=/etc/vecnet/switch.conf
            - --instance=k8s
            - --state=/var/lib/vecnet-k8s/switch/state.json
            - --stats-period=0
          env:
            - {name: VECNET_CONTROL_DIR, value: /run/vecnet/k8s}
          securityContext:
            # Root, because only root's programs get these capabilities in a pod.
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN, NET_RAW]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          # vecnet_up is 0 while a worker is stuck.
          startupProbe:
            exec: &up
              command: [sh, -c, "vecnet-ctl metrics | grep -q '^vecnet_up.* 1$'"]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          # So that a misspelt uplink stops a rollout at its first node.
          readinessProbe:
            exec:
              command:
                - sh
                - -c
                - >-
                  vecnet-ctl metrics | grep -q '^vecnet_up.* 1$' &&
                  ! vecnet-ctl port list | grep -v ' vk-' | grep -v 'vEth0 does not' | grep 'is waiting'
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe: {exec: *up, timeoutSeconds: 5, failureThreshold: 6}
          volumeMounts:
            - {name: configuration, mountPath: /etc/vecnet, readOnly: true}
            - {name: control, mountPath: /run/vecnet/k8s}
            - {name: links, mountPath: /run/vecring/k8s}
            - {name: state, mountPath: /var/lib/vecnet-k8s/switch}
            - {name: tun, mountPath: /dev/net/tun}
            - {name: scratch, mountPath: /tmp}
        - name: metrics
          image: vecnet
          imagePullPolicy: IfNotPresent
          # As the first process it would not hear SIGTERM.
          command: [sh, -c, "trap exit TERM; busybox httpd -f -p 9436 -h /srv & wait"]
          env:
            - {name: VECNET_CONTROL_DIR, value: /run/vecnet/k8s}
          ports:
            - {name: metrics, containerPort: 9436}
          securityContext:
            # The control socket admits root's group.
            runAsUser: 65534
            runAsGroup: 0
            capabilities: {drop: [ALL]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 16Mi}
          volumeMounts:
            - {name: control, mountPath: /run/vecnet/k8s, readOnly: true}
      volumes:
        - {name: configuration, configMap: {name: vecnet-switch}}
        - {name: control, hostPath: {path: /run/vecnet/k8s, type: DirectoryOrCreate}}
        - {name: links, hostPath: {path: /run/vecring/k8s, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/vecnet-k8s/switch, type: DirectoryOrCreate}}
        - {name: tun, hostPath: {path: /dev/net/tun, type: CharDevice}}
        - {name: scratch, emptyDir: {}}

# SPDX-License-Identifier: BSD-3-Clause
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vecnet-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: vecnet-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: vecnet-agent}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9437"
    spec:
      priorityClassName: system-node-critical
      serviceAccountName: vecnet-agent
      # This and NET_ADMIN let it give vEth0 the node's tunnel address.
      hostNetwork: true
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: vecnet-agent
          imagePullPolicy: IfNotPresent
          args:
            - --ports=128
            - --underlay-range=169.254.240.0/20
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports:
            - {name: metrics, containerPort: 9437}
          securityContext:
            # The kubelet's and the runtime's directories are root's.
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          # The runtime and the switch read these paths too, so each is the same as on the node.
          volumeMounts:
            - {name: registry, mountPath: /var/lib/kubelet/plugins_registry}
            - {name: plugin, mountPath: /var/lib/kubelet/plugins/dra.vecnet}
            - {name: cdi, mountPath: /run/cdi}
            - {name: control, mountPath: /run/vecnet/k8s, readOnly: true}
            - {name: links, mountPath: /run/vecring/k8s}
            - {name: state, mountPath: /var/lib/vecnet-k8s/agent}
      volumes:
        - {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}}
        - {name: plugin, hostPath: {path: /var/lib/kubelet/plugins/dra.vecnet, type: DirectoryOrCreate}}
        - {name: cdi, hostPath: {path: /run/cdi, type: DirectoryOrCreate}}
        - {name: control, hostPath: {path: /run/vecnet/k8s, type: DirectoryOrCreate}}
        - {name: links, hostPath: {path: /run/vecring/k8s, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/vecnet-k8s/agent, type: DirectoryOrCreate}}

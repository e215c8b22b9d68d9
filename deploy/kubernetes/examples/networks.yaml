# SPDX-License-Identifier: BSD-3-Clause
# For the administrator: each DeviceClass is a network, and a way to join it.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: blue
spec:
  selectors: [cel: {expression: device.driver == "dra.vecnet"}]
  config:
    - opaque:
        driver: dra.vecnet
        parameters: {vlan: 10}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: green
spec:
  selectors: [cel: {expression: device.driver == "dra.vecnet"}]
  config:
    - opaque:
        driver: dra.vecnet
        parameters:
          vni: 5020
          interface: kernel
          range: 10.0.20.0/24
          exclude: [10.0.20.1]
          rate: 10Gbps
          floodRate: 1000pps

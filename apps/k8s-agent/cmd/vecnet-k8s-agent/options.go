// SPDX-License-Identifier: BSD-3-Clause

package main

import (
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"vecnet/k8s-agent/internal/node"
	"vecnet/k8s-agent/internal/ports"
)

// The switch has 1,024 ports. Its uplinks, its kernel interface and tunnels need the rest.
const mostPorts = 1000

type options struct {
	node, namespace, kubelet, listen string
	paths                            node.Paths
	ports                            int
	overlay                          ports.VLANs
	underlay                         netip.Prefix
}

func parseOptions() (options, error) {
	o := options{overlay: ports.VLANs{First: 3840, Last: 4094}}
	flag.StringVar(&o.node, "node", os.Getenv("NODE_NAME"), "the `name` of this node")
	flag.StringVar(&o.namespace, "namespace", os.Getenv("POD_NAMESPACE"), "the `name` of the namespace for addresses' Leases")
	flag.IntVar(&o.ports, "ports", 128, "how many ports this node's pods may have")
	flag.Var(&o.overlay, "overlay-vlans", "the `VLANs` that tunnels use inside the switch")
	flag.TextVar(&o.underlay, "underlay-range", netip.MustParsePrefix("169.254.240.0/20"),
		"the `prefix` of the nodes' tunnel addresses; if empty, the kernel interface's own is used")
	flag.StringVar(&o.listen, "listen", ":9437", "the `address` for /metrics, /healthz and /readyz")
	flag.StringVar(&o.kubelet, "kubelet-dir", "/var/lib/kubelet", "the kubelet's `directory`")
	flag.StringVar(&o.paths.Socket, "socket", "/run/vecnet/k8s/k8s.sock", "the switch's control `socket`")
	flag.StringVar(&o.paths.State, "state-dir", "/var/lib/vecnet-k8s/agent", "the `directory` for prepared claims and the hook")
	flag.StringVar(&o.paths.Links, "links-dir", "/run/vecring/k8s", "the `directory` for the pods' links")
	flag.StringVar(&o.paths.CDI, "cdi-dir", "/run/cdi", "the `directory` in which the runtime finds CDI files")
	flag.Parse()

	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unknown argument %q: see --help", flag.Arg(0))
	case o.node == "" || o.namespace == "":
		return o, errors.New("name the node and the namespace, with NODE_NAME and POD_NAMESPACE")
	case o.ports < 1 || o.ports > mostPorts:
		return o, fmt.Errorf("--ports %d: use 1 to %d", o.ports, mostPorts)
	case o.underlay != o.underlay.Masked():
		return o, fmt.Errorf("--underlay-range %s: write its first address, as in %s", o.underlay, o.underlay.Masked())
	}
	for _, path := range []string{o.paths.Socket, o.paths.State, o.paths.Links, o.paths.CDI} {
		if !filepath.IsAbs(path) || strings.ContainsAny(path, `,*?[\`) {
			return o, fmt.Errorf("%q: use a full path, with no comma or wildcard", path)
		}
	}
	return o, nil
}

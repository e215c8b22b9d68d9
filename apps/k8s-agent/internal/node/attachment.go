// SPDX-License-Identifier: BSD-3-Clause

// Package node is what the agent and the hook share on a node: its attachments, and their files.
package node

import (
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"vecnet/k8s-agent/internal/network"
)

// Driver is the DRA driver's name, and the prefix of its labels.
const Driver = "dra.vecnet"

// LinkName is that of the one link in each attachment's domain.
const LinkName = "eth0"

var ownDevice = regexp.MustCompile(`^(vecring:k8s-[0-9a-f]{12}/` + LinkName + `|veth:vk-[0-9a-f]{12})$`)

// Claim is a prepared ResourceClaim. It holds all that is needed to make its ports again.
type Claim struct {
	Format      int          `json:"format"`
	UID         string       `json:"uid"`
	Namespace   string       `json:"namespace"`
	Name        string       `json:"name"`
	Pod         string       `json:"pod"`
	Attachments []Attachment `json:"attachments"`
}

// Attachment is one request of a claim, and so one port of the switch.
type Attachment struct {
	ID      string          `json:"id"`
	Request string          `json:"request"` // also its name inside the pod
	Device  string          `json:"device"`  // in the node's ResourceSlice
	Network network.Network `json:"network"`
	MAC     string          `json:"mac"`
	Address netip.Prefix    `json:"address,omitzero"`
}

func digest(parts ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(parts, "\x00")))
}

// NewID is short, since an interface's name has 15 bytes and a socket's path 108.
func NewID(claimUID, request string) string {
	sum := digest(claimUID, request)
	return hex.EncodeToString(sum[:6])
}

// NewMAC makes a locally administered address that depends only on these names.
func NewMAC(names ...string) string {
	sum := digest(names...)
	sum[0] = sum[0]&^1 | 2
	return net.HardwareAddr(sum[:6]).String()
}

// IsKernel tells a kernel interface from a link.
func (a Attachment) IsKernel() bool { return a.Network.Interface == network.Kernel }

// Domain is the name of a link's directory.
func (a Attachment) Domain() string { return "k8s-" + a.ID }

// HostEnd is the switch's end of a kernel interface's veth pair.
func (a Attachment) HostEnd() string { return "vk-" + a.ID }

// Port is the name that the switch has for it.
func (a Attachment) Port() string {
	if a.IsKernel() {
		return "veth:" + a.HostEnd()
	}
	return "vecring:" + a.Domain() + "/" + LinkName
}

// Inside is the name that a program in the pod opens.
func (a Attachment) Inside() string {
	if a.IsKernel() {
		return a.Request
	}
	return "vecring:" + a.Request + "/" + LinkName
}

// IsAttachmentPort tells the ports of attachments from those of the administrator.
func IsAttachmentPort(name string) bool { return ownDevice.MatchString(name) }

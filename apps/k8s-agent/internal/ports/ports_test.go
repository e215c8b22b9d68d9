// SPDX-License-Identifier: BSD-3-Clause

package ports

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/control/controltest"
	"vecnet/k8s-agent/internal/network"
	"vecnet/k8s-agent/internal/node"
)

func endsOf(addresses ...string) Ends {
	ends := Ends{Local: netip.MustParseAddr("10.0.0.1")}
	for _, address := range addresses {
		ends.Remotes = append(ends.Remotes, netip.MustParseAddr(address))
	}
	return ends
}

func claimOn(n network.Network) map[string]node.Claim {
	return map[string]node.Claim{"u": {UID: "u", Namespace: "ns", Pod: "pod", Attachments: []node.Attachment{
		{ID: "0123456789ab", Request: "net1", Network: n, MAC: "02:00:00:00:00:01"}}}}
}

func TestPortsFollowClaimsAndNodes(t *testing.T) {
	fake := &controltest.Switch{List: []control.Port{
		{Name: "eth1", Trunk: "10,4000-4094", Keys: map[string]string{"trunk": "10,4000-4094"}},
		{Name: "vecring:web/eth0", VLAN: 3999},
	}}
	syncer := Syncer{fake, node.Paths{Links: t.TempDir()}, VLANs{3840, 4094}}
	claims := claimOn(network.Network{VNI: 7, Interface: network.Kernel})
	holder := syncer.Paths.Holder(claims["u"].Attachments[0])
	os.WriteFile(holder, nil, 0o600)

	for _, step := range []struct {
		claims map[string]node.Claim
		ends   Ends
		want   string
	}{
		{claims, endsOf("10.0.0.10", "10.0.0.9"), "port add vxlan:7,label=k8s-vni-7,vlan=3998,local=10.0.0.1,remote=10.0.0.9,10.0.0.10; " +
			"port add veth:vk-0123456789ab,label=ns/pod/net1,vlan=3998,static=02:00:00:00:00:01,check-source,bpdu-guard"},
		{claims, endsOf("10.0.0.9", "10.0.0.10"), ""},
		{claims, Ends{}, ""},
		{claims, endsOf(), "port set vxlan:7 local=10.0.0.1,no-remote"},
		{nil, endsOf(), "port del veth:vk-0123456789ab; port del vxlan:7"},
	} {
		fake.Log = nil
		problems, err := syncer.Sync(t.Context(), step.claims, step.ends)
		if got := strings.Join(fake.Log, "; "); got != step.want || err != nil || len(problems) > 0 {
			t.Errorf("got %q, %v, %v; want %q", got, problems, err, step.want)
		}
		if _, err := os.Stat(holder); (err == nil) != (step.claims != nil) {
			t.Errorf("after %q, its file gives %v", step.want, err)
		}
	}
}

func TestProblemsAreTheClaims(t *testing.T) {
	tunnelled := network.Network{VNI: 7}
	for complaint, c := range map[string]struct {
		fake    controltest.Switch
		network network.Network
		ends    Ends
	}{
		"switch is full":        {controltest.Switch{Refusal: &control.Refusal{Code: "full"}}, network.Network{VLAN: 1}, Ends{}},
		"no tunnel address":     {controltest.Switch{}, tunnelled, Ends{}},
		"own configuration":     {controltest.Switch{List: []control.Port{{Name: "vxlan:7"}}}, tunnelled, endsOf()},
		"can span 256 nodes":    {controltest.Switch{}, tunnelled, Ends{endsOf().Local, make([]netip.Addr, 256)}},
		"of the uplink's trunk": {controltest.Switch{List: []control.Port{{Trunk: "1-4094", Keys: map[string]string{"trunk": "all"}}}}, tunnelled, endsOf()},
	} {
		problems, err := Syncer{&c.fake, node.Paths{Links: t.TempDir()}, VLANs{3840, 4094}}.Sync(t.Context(), claimOn(c.network), c.ends)
		if err != nil || problems["u"] == nil || !strings.Contains(problems["u"].Error(), complaint) || len(c.fake.Log) > 0 {
			t.Errorf("got %v, %v, %v; want %q", problems, err, c.fake.Log, complaint)
		}
	}
}

func TestLargestMTU(t *testing.T) {
	if mtu := LargestMTU([]control.Port{{Uplink: true, MTU: 1400}}, false, Ends{}); mtu != 1400 {
		t.Errorf("got %d for an uplink with no tunnel", mtu)
	}
	list := []control.Port{{Underlay: true, MTU: 1600}, {Underlay: true}, {Kernel: &control.KernelPort{}, MTU: 9000}, {MTU: 100}}
	ipv6 := Ends{Local: netip.MustParseAddr("fd00::1")}
	if a, b, c := LargestMTU(list, false, ipv6), LargestMTU(list, true, endsOf()), LargestMTU(list, true, ipv6); a != 1600 || b != 1550 || c != 1530 {
		t.Errorf("got %d, %d, %d", a, b, c)
	}
}

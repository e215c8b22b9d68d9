// SPDX-License-Identifier: BSD-3-Clause

package node

import (
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"

	"vecnet/k8s-agent/internal/network"
)

func TestARecordComesBackWholeOrIsNamed(t *testing.T) {
	paths := Paths{State: t.TempDir()}
	n, _ := network.Parse([]byte(`{"vni": 5, "range": "fd00::/64", "exclude": ["fd00::1"]}`))
	claim := Claim{Format: format, UID: "u", Attachments: []Attachment{
		{ID: NewID("u", "net1"), Network: n, Address: netip.MustParsePrefix("fd00::2/64")}}}
	if claims, err := paths.LoadAll(); err != nil || len(claims) != 0 {
		t.Fatalf("got %v, %v", claims, err)
	}
	if err := paths.Save(claim); err != nil {
		t.Fatal(err)
	}
	if claims, err := paths.LoadAll(); err != nil || !reflect.DeepEqual(claims["u"], claim) {
		t.Errorf("got %v, %v", claims, err)
	}
	os.WriteFile(paths.Claim("u"), []byte(`{"format": 2}`), 0o600)
	if _, err := paths.LoadAll(); err == nil || !strings.Contains(err.Error(), "u.json") {
		t.Errorf("got %v", err)
	}
}

// Running pods have these, so a release must not change them.
func TestNamesAndMACsAreFixed(t *testing.T) {
	a := Attachment{ID: NewID("uid", "net1")}
	if got := a.Port() + " " + NewMAC("cluster", "default", "pod web", "net1"); got != "vecring:k8s-2e7f075c3c84/eth0 06:08:13:9a:06:9b" {
		t.Errorf("got %s", got)
	}
	if !IsAttachmentPort(a.Port()) || IsAttachmentPort("vecring:k8s-mine/eth0") {
		t.Error("the agent's ports are not told from others")
	}
}

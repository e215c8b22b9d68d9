// SPDX-License-Identifier: BSD-3-Clause

package ipam

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"vecnet/k8s-agent/internal/network"
)

func twoNodes() (nodes [2]Leases) {
	client := fake.NewClientset().CoordinationV1().Leases("vecnet")
	for i := range nodes {
		nodes[i] = Leases{client, &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(i))}}}
	}
	return nodes
}

func TestEachAddressIsGivenOnceUntilItIsReleased(t *testing.T) {
	nodes := twoNodes()
	pool := Pool{Network: "vlan-1", Range: netip.MustParsePrefix("10.0.0.0/28")}
	given := map[netip.Addr]bool{}
	// The second round asks again for the same holders.
	for i := range 28 {
		address, err := nodes[i%2].Acquire(t.Context(), pool, Holder{ID: fmt.Sprint(i % 14), Title: "same"})
		if err != nil || given[address] != (i >= 14) {
			t.Fatalf("holder %d got %v, %v", i, address, err)
		}
		given[address] = true
	}
	late := Holder{ID: "late"}
	if _, err := nodes[0].Acquire(t.Context(), pool, late); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v from a full range", err)
	}
	// A node can release only its own.
	if err := nodes[1].Release(t.Context(), func(id string) bool { return id != "0" && id != "1" }); err != nil {
		t.Fatal(err)
	}
	if left, _ := nodes[0].list(t.Context(), nil); len(left) != 13 {
		t.Errorf("%d leases are left", len(left))
	}
	if _, err := nodes[0].Acquire(t.Context(), pool, late); err != nil {
		t.Error(err)
	}
}

func TestCandidates(t *testing.T) {
	for prefix, want := range map[string]string{
		"10.0.0.8/29": "[10.0.0.9 10.0.0.10 10.0.0.11 10.0.0.14]",
		"10.0.0.2/31": "[10.0.0.2 10.0.0.3]",
		"10.0.0.7/32": "[10.0.0.7]",
		"fd00::/126":  "[fd00::1 fd00::2]",
	} {
		pool := Pool{Range: netip.MustParsePrefix(prefix), Exclude: []network.Block{{Prefix: netip.MustParsePrefix("10.0.0.12/31")}}}
		if got := fmt.Sprint(slices.SortedFunc(pool.candidates("a"), netip.Addr.Compare)); got != want {
			t.Errorf("%s: got %s", prefix, got)
		}
	}
	if count := len(slices.Collect(Pool{Range: netip.MustParsePrefix("fd00::/64")}.candidates("a"))); count != 1<<mostBits-2 {
		t.Errorf("a /64 has %d", count)
	}
}

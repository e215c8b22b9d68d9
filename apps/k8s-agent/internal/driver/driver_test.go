// SPDX-License-Identifier: BSD-3-Clause

package driver

import (
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/control/controltest"
	"vecnet/k8s-agent/internal/ipam"
	"vecnet/k8s-agent/internal/node"
	"vecnet/k8s-agent/internal/ports"
)

const kernel = `{"vlan": 10, "interface": "kernel", "range": "10.0.0.0/24"}`

type rig struct {
	*Driver
	t      *testing.T
	pods   cache.Indexer
	fake   *controltest.Switch
	events *record.FakeRecorder
}

func newRig(t *testing.T) rig {
	own := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", UID: "node"}}
	own.Status.NodeInfo.ContainerRuntimeVersion = "containerd://2.0.0"
	client := fake.NewClientset(own)
	paths := node.Paths{State: t.TempDir(), Links: t.TempDir(), CDI: t.TempDir()}
	r := rig{t: t, pods: cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil), fake: &controltest.Switch{}, events: record.NewFakeRecorder(10)}
	var err error
	r.Driver, err = New(Config{
		Client: client, Pods: corelisters.NewPodLister(r.pods), Events: r.events, Node: own, Paths: paths,
		Syncer: ports.Syncer{Switch: r.fake, Paths: paths, Overlay: ports.VLANs{First: 4000, Last: 4094}},
		Leases: ipam.Leases{Client: client.CoordinationV1().Leases("vecnet"), Node: own},
		Ends:   func() ports.Ends { return ports.Ends{} },
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r rig) pod(name string, claims ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
	container := corev1.Container{Name: "main"}
	for _, claim := range claims {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: claim, ResourceClaimName: &claim})
		container.Resources.Claims = append(container.Resources.Claims, corev1.ResourceClaim{Name: claim})
	}
	pod.Spec.Containers = []corev1.Container{container}
	r.pods.Add(pod)
	return pod
}

func (r rig) prepare(name, pod, request, parameters string) error {
	claim := &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)},
		Status: resourcev1.ResourceClaimStatus{
			ReservedFor: []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod}},
			Allocation: &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{
				Results: []resourcev1.DeviceRequestAllocationResult{{Request: request, Driver: node.Driver, Pool: "node", Device: name}},
				Config: []resourcev1.DeviceAllocationConfiguration{{
					Source: resourcev1.AllocationConfigSourceClass,
					DeviceConfiguration: resourcev1.DeviceConfiguration{Opaque: &resourcev1.OpaqueDeviceConfiguration{
						Driver: node.Driver, Parameters: runtime.RawExtension{Raw: []byte(parameters)}}},
				}},
			}},
		},
	}
	r.Client.ResourceV1().ResourceClaims("ns").Create(r.t.Context(), claim, metav1.CreateOptions{})
	results, _ := r.PrepareResourceClaims(r.t.Context(), []*resourcev1.ResourceClaim{claim})
	return results[claim.UID].Err
}

func (r rig) leases() int {
	list, _ := r.Leases.Client.List(r.t.Context(), metav1.ListOptions{})
	return len(list.Items)
}

func expect(t *testing.T, err error, complaint string) {
	t.Helper()
	if (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
		t.Errorf("got %v, want %q", err, complaint)
	}
}

func TestPreparingAgainRewritesOnlyTheSpec(t *testing.T) {
	r := newRig(t)
	r.pod("pod", "a")
	expect(t, r.prepare("a", "pod", "net1/first", kernel), "")
	first, _ := os.ReadFile(r.Paths.Spec("a"))
	os.Remove(r.Paths.Spec("a"))

	r.Driver, _ = New(r.Config)
	expect(t, r.prepare("a", "pod", "net1/first", kernel), "")
	second, _ := os.ReadFile(r.Paths.Spec("a"))
	if string(first) != string(second) || !strings.Contains(string(first), "VECNET_NET1_ADDRESS=10.0.0.") || len(r.fake.Log) != 1 || r.leases() != 1 {
		t.Errorf("got %s, then %s, after %v", first, second, r.fake.Log)
	}
}

func TestRequestsThatAPodCouldNotFind(t *testing.T) {
	r := newRig(t)
	r.pod("pod", "a", "b", "c")
	expect(t, r.prepare("a", "pod", "net1", `{"vlan": 10}`), "")
	expect(t, r.prepare("b", "pod", "net1", `{"vlan": 11}`), "rename one")
	expect(t, r.prepare("c", "pod", "eth0", kernel), "not eth0")
	expect(t, r.prepare("c", "pod", "net2", `{"vlan": 4001}`), "kept for tunnels")
	r.pod("host", "d").Spec.HostNetwork = true
	expect(t, r.prepare("d", "host", "net1", kernel), "hostNetwork")
	if len(r.fake.List) != 1 || r.leases() != 0 {
		t.Errorf("refused claims left %v and %d leases", r.fake.List, r.leases())
	}
}

func TestWhatTheKubeletForgetsIsSweptUp(t *testing.T) {
	r := newRig(t)
	gone := r.pod("gone", "a")
	r.pod("stays", "b")
	expect(t, r.prepare("a", "gone", "net1", kernel), "")
	expect(t, r.prepare("b", "stays", "net1", kernel), "")
	r.pods.Delete(gone)
	expect(t, r.Sweep(t.Context()), "")
	if r.leases() != 2 {
		t.Error("a claim that is still allocated lost its address")
	}
	r.Client.ResourceV1().ResourceClaims("ns").Delete(t.Context(), "a", metav1.DeleteOptions{})
	expect(t, r.Sweep(t.Context()), "")
	expect(t, r.Sync(t.Context()), "")
	if r.leases() != 1 || len(r.fake.List) != 1 || r.fake.List[0].Label != "ns/stays/net1" {
		t.Errorf("left %v and %d leases", r.fake.List, r.leases())
	}
}

func TestLeasesComeBackAndPodsAreWarned(t *testing.T) {
	r := newRig(t)
	r.pod("pod", "a")
	expect(t, r.prepare("a", "pod", "net1", `{"vlan": 10, "range": "10.0.0.1/32"}`), "")
	lose := func() { r.Leases.Client.Delete(t.Context(), "vlan-10-10.0.0.1", metav1.DeleteOptions{}) }
	lose()
	expect(t, r.Sweep(t.Context()), "")
	if r.leases() != 1 || len(r.events.Events) != 0 {
		t.Fatalf("got %d leases and %d events", r.leases(), len(r.events.Events))
	}

	lose()
	other := ipam.Leases{Client: r.Leases.Client, Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "other"}}}
	other.Acquire(t.Context(), ipam.Pool{Network: "vlan-10", Range: r.claims["a"].Attachments[0].Address}, ipam.Holder{ID: "b"})
	r.fake.List = append(r.fake.List, control.Port{State: "waiting", Keys: map[string]string{"uplink": "yes"}},
		control.Port{Underlay: true, MTU: 1400})
	expect(t, r.Sweep(t.Context()), "")
	close(r.events.Events)
	for _, reason := range []string{"DuplicateAddress", "NoUplink", "MTUTooLarge"} {
		if event := <-r.events.Events; !strings.Contains(event, reason) {
			t.Errorf("got %q, want %s", event, reason)
		}
	}
}

func TestARuntimeThatSkipsTheHookIsFoundOut(t *testing.T) {
	r := newRig(t)
	pod := r.pod("first", "a")
	r.pod("second", "b")
	expect(t, r.prepare("a", "first", "net1", kernel), "")
	startAt := func(when time.Time) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{
			Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(when)}}}}
	}
	startAt(time.Now().Add(-time.Hour)) // before a reboot
	expect(t, r.WarnOfRuntime(t.Context()), "")

	startAt(time.Now())
	expect(t, r.WarnOfRuntime(t.Context()), "containerd://2.0.0 ignores CDI")
	expect(t, r.prepare("b", "second", "net1", kernel), "the pod ns/first runs without its link")
	if len(r.events.Events) != 1 {
		t.Errorf("got %d events", len(r.events.Events))
	}

	os.WriteFile(r.Paths.Holder(r.claims["a"].Attachments[0]), []byte("{}"), 0o600)
	expect(t, r.prepare("b", "second", "net1", kernel), "")
}

func TestOldRuntimes(t *testing.T) {
	for runtime, want := range map[string]bool{
		"containerd://1.6.20~ds1": true, "cri-o://1.22.0": true,
		"containerd://1.7.0-k3s1": false, "containerd://2.4.2+unknown": false, "other://0.1": false, "": false,
	} {
		if tooOld(runtime) != want {
			t.Errorf("%s: want %v", runtime, want)
		}
	}
}

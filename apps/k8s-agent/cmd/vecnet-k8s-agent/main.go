// SPDX-License-Identifier: BSD-3-Clause

// Command vecnet-k8s-agent is the Dynamic Resource Allocation driver that attaches a node's pods to
// its vecnet switch. docs/kubernetes.md is its guide.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	coordinationlisters "k8s.io/client-go/listers/coordination/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
	"k8s.io/klog/v2"

	"vecnet/k8s-agent/internal/control"
	"vecnet/k8s-agent/internal/driver"
	"vecnet/k8s-agent/internal/ipam"
	"vecnet/k8s-agent/internal/node"
	"vecnet/k8s-agent/internal/ports"
	"vecnet/k8s-agent/internal/underlay"
)

func main() {
	o, err := parseOptions()
	if err != nil {
		fmt.Fprintln(os.Stderr, "vecnet-k8s-agent:", err)
		os.Exit(2)
	}
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if err := run(signalled, o); signalled.Err() == nil {
		klog.ErrorS(err, "The agent has failed")
		klog.FlushAndExit(klog.ExitFlushTimeout, 1)
	}
}

// The runtime runs the hook on the node, outside any image.
func installHook(paths node.Paths) error {
	own, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(filepath.Join(filepath.Dir(own), filepath.Base(paths.Hook())))
	if err != nil {
		return err
	}
	return renameio.WriteFile(paths.Hook(), program, 0o700, renameio.WithTempDir(paths.State))
}

func connect() (kubernetes.Interface, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	// The default of 5 requests a second would hold back a node that starts many pods.
	config.QPS, config.Burst = 50, 100
	return kubernetes.NewForConfig(config)
}

func assemble(ctx context.Context, o options, fail func(error)) (*driver.Driver, *underlay.Underlay, error) {
	client, err := connect()
	if err != nil {
		return nil, nil, err
	}
	own, err := client.CoreV1().Nodes().Get(ctx, o.node, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	pods := coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, cache.Indexers{},
		func(list *metav1.ListOptions) { list.FieldSelector = "spec.nodeName=" + o.node })
	ends := coordinationinformers.NewFilteredLeaseInformer(client, o.namespace, 0, cache.Indexers{},
		func(list *metav1.ListOptions) { list.LabelSelector = ipam.NetworkLabel + "=" + underlay.Name })
	go pods.RunWithContext(ctx)
	go ends.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, ends.HasSynced) {
		return nil, nil, context.Cause(ctx)
	}
	events := record.NewBroadcaster(record.WithContext(ctx))
	events.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: client.CoreV1().Events("")})

	leases := ipam.Leases{Client: client.CoordinationV1().Leases(o.namespace), Node: own}
	under := &underlay.Underlay{Leases: leases, All: coordinationlisters.NewLeaseLister(ends.GetIndexer()), Range: o.underlay}
	plugin, err := driver.New(driver.Config{
		Client:  client,
		Pods:    corelisters.NewPodLister(pods.GetIndexer()),
		Events:  events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: node.Driver, Host: o.node}),
		Node:    own,
		Cluster: string(system.UID),
		Paths:   o.paths,
		Syncer:  ports.Syncer{Switch: control.Client{Socket: o.paths.Socket}, Paths: o.paths, Overlay: o.overlay},
		Leases:  leases,
		Ends:    under.Ends,
		Fail:    fail,
	})
	return plugin, under, err
}

// repeat runs a job from now on, and logs its error whenever that changes.
func repeat(ctx context.Context, name string, period time.Duration, job func(context.Context) error) {
	last := fmt.Sprint(nil)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		err := job(ctx)
		if err != nil && fmt.Sprint(err) != last {
			klog.ErrorS(err, "A job fails", "job", name)
		} else if fmt.Sprint(err) != last {
			klog.InfoS("A job works again", "job", name)
		}
		last = fmt.Sprint(err)
	}, period)
}

func serve(address string, ready func(context.Context) error) error {
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.Handler())
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	server := http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

func run(ctx context.Context, o options) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	plugin, under, err := assemble(ctx, o, fail)
	if err != nil {
		return err
	}
	if err := installHook(o.paths); err != nil {
		return fmt.Errorf("cannot install the hook: %w", err)
	}
	syncUnderlay := func(ctx context.Context) error {
		list, err := plugin.Syncer.Switch.Ports(ctx)
		if err != nil {
			return err
		}
		return under.Sync(ctx, list)
	}
	// Before the first pod: it may need the tunnel address, and must get no address whose Lease has
	// been lost. repeat logs a failure.
	_ = syncUnderlay(ctx)
	_ = plugin.Sweep(ctx)

	helper, err := kubeletplugin.Start(ctx, plugin,
		kubeletplugin.DriverName(node.Driver),
		kubeletplugin.KubeClient(plugin.Client),
		kubeletplugin.NodeName(o.node),
		kubeletplugin.NodeUID(plugin.Node.UID),
		kubeletplugin.RegistrarDirectoryPath(filepath.Join(o.kubelet, "plugins_registry")),
		kubeletplugin.PluginDataDirectoryPath(filepath.Join(o.kubelet, "plugins", node.Driver)),
		kubeletplugin.HealthService(false),
		kubeletplugin.Serialize(false))
	if err != nil {
		return err
	}
	defer helper.Stop()
	if err := helper.PublishResources(ctx, driver.Resources(o.node, o.ports)); err != nil {
		return err
	}

	repeat(ctx, "underlay", time.Second, syncUnderlay)
	repeat(ctx, "ports", time.Second, plugin.Sync)
	repeat(ctx, "runtime", 2*time.Second, plugin.WarnOfRuntime)
	repeat(ctx, "sweep", 15*time.Second, plugin.Sweep)
	go func() {
		fail(serve(o.listen, func(ctx context.Context) error {
			if status := helper.RegistrationStatus(); status == nil || !status.PluginRegistered {
				return errors.New("the kubelet has not registered the driver")
			}
			_, err := plugin.Syncer.Switch.Ports(ctx)
			return err
		}))
	}()
	klog.InfoS("Ready", "node", o.node, "ports", o.ports)
	<-ctx.Done()
	return context.Cause(ctx)
}

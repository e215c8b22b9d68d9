#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: start.sh COMMAND...
#
# The first process of scripts/cluster.sh's namespaces: start the control plane and two nodes,
# install vecnet, and run the command. No route leads out of here.
set -Eeuo pipefail
[[ $$ == 1 ]] || { echo "start.sh: this is only for scripts/cluster.sh" >&2 && exit 2; }
trap 'tail -n 8 "$CLUSTER"/*.log >&2; echo "start.sh:$LINENO failed: $BASH_COMMAND" >&2' ERR
trap exit INT TERM

# A node has its own /opt and /var/lib, which may be where the checkout is.
mkdir "$CLUSTER"/{tools,images}
mount --bind build/cluster "$CLUSTER/tools"
mount --bind build/images "$CLUSTER/images"
export CLUSTER_TOOLS=$CLUSTER/tools CLUSTER_PREFIX=$PWD/build/cluster
export PATH=$CLUSTER_TOOLS/env/bin:$PATH KUBECONFIG=$CLUSTER/kubeconfig KUBECACHEDIR=$CLUSTER/cache
unset {http,https,HTTP,HTTPS}_{proxy,PROXY}
# It is also the first address of the services' range, so pods reach it with no kube-proxy.
api=192.0.2.1

daemon() {
	"$@" &>"$CLUSTER/$1.log" </dev/null &
}

ip link set lo up
ip link add manage up type bridge
ip address add $api/24 dev manage
# The physical network between the nodes' uplinks.
ip link add wire type bridge mcast_snooping 0
sysctl -qe net.ipv6.conf.{default,wire}.disable_ipv6=1 net.bridge.bridge-nf-call-{arp,ip,ip6}tables=0
ip link set wire up arp off

key=$CLUSTER/key.pem certificate=$CLUSTER/certificate.pem token=$(openssl rand -hex 16)
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=vecnet -days 7 \
	-addext subjectAltName=IP:$api -keyout "$key" -out "$certificate" 2>/dev/null
echo "$token,admin,admin,system:masters" >"$CLUSTER/tokens.csv"
cat >"$KUBECONFIG" <<EOF
clusters: [{name: test, cluster: {server: "https://$api", certificate-authority: "$certificate"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
EOF

daemon etcd --data-dir "$CLUSTER/etcd" --unsafe-no-fsync
daemon kube-apiserver --etcd-servers http://localhost:2379 --cert-dir "$CLUSTER/unused" \
	--advertise-address $api --secure-port 443 --service-cluster-ip-range $api/28 \
	--tls-cert-file "$certificate" --tls-private-key-file "$key" \
	--token-auth-file "$CLUSTER/tokens.csv" --authorization-mode RBAC --allow-privileged \
	--service-account-issuer "https://$api" --service-account-key-file "$certificate" \
	--service-account-signing-key-file "$key" --kubelet-preferred-address-types InternalIP
timeout 300 sh -c 'until kubectl get --raw /readyz; do sleep 0.3; done' &>/dev/null
alone=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
daemon kube-scheduler "${alone[@]}"
daemon kube-controller-manager "${alone[@]}" --root-ca-file "$certificate" \
	--service-account-private-key-file "$key" --flex-volume-plugin-dir "$CLUSTER/unused"

tests/cluster/node.sh boot node1 &
tests/cluster/node.sh boot node2
wait $!

kubectl apply -k deploy/kubernetes >/dev/null
timeout 300 sh -c 'until kubectl get node node1 node2; do sleep 0.3; done' &>/dev/null
if ! kubectl -n vecnet wait --timeout=300s --for=jsonpath='{.status.numberReady}=2' daemonsets --all >/dev/null; then
	kubectl -n vecnet describe pods | tail -n 150
	kubectl -n vecnet logs --all-containers --prefix --selector app.kubernetes.io/name
	exit 1
fi >&2
echo "The cluster is up after $SECONDS s" >&2
trap - ERR
"$@"

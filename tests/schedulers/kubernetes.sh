# Gives fleet.toml's plan to a real Kubernetes control plane with two fake nodes, and prints where each
# job's pod was bound. It must run in network and process namespaces of its own.
set -euo pipefail
ip link set lo up
openssl genrsa -out key 2>/dev/null
echo token,admin,1,system:masters >tokens
store=http://127.0.0.1:12379
etcd --data-dir etcd --listen-client-urls $store --advertise-client-urls $store \
  --listen-peer-urls http://127.0.0.1:12380 &>etcd.log &
kube-apiserver --etcd-servers $store --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
  --secure-port 16443 --endpoint-reconciler-type none --cert-dir certs --token-auth-file tokens \
  --service-cluster-ip-range 10.0.0.0/24 --service-account-key-file key \
  --service-account-signing-key-file key --service-account-issuer https://localhost \
  --disable-admission-plugins ServiceAccount,TaintNodesByCondition &>server.log &

export KUBECONFIG=$PWD/kubeconfig HOME=$PWD
cat >kubeconfig <<CONF
{"apiVersion": "v1", "kind": "Config", "current-context": "t",
 "clusters": [{"name": "t", "cluster": {"server": "https://127.0.0.1:16443", "certificate-authority": "certs/apiserver.crt"}}],
 "users": [{"name": "t", "user": {"token": "token"}}], "contexts": [{"name": "t", "context": {"cluster": "t", "user": "t"}}]}
CONF
timeout 60 sh -c 'until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done'
common=(--kubeconfig kubeconfig --secure-port 0 --leader-elect=false)
kube-scheduler "${common[@]}" &>scheduler.log &
kube-controller-manager --controllers job "${common[@]}" &>controller.log &

for node in h100:4xH100 l4:4xL4; do
  echo '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "'"${node%:*}"'"},
    "status": {"capacity": {"pods": 9, "cpu": 9, "memory": "9Gi", "nvidia.com/gpu": 4}}}' | kubectl create -f - >&2
  hwpolicy export nfd --machine "${node#*:}" | xargs kubectl label node "${node%:*}" >&2
done
hwpolicy fleet plan fleet.toml --format kubernetes | kubectl create -f - >&2
bound() { kubectl get pods -o 'jsonpath={range .items[?(@.spec.nodeName)]}{.metadata.labels.job-name}={.spec.nodeName}{"\n"}{end}'; }
for _ in $(seq 60); do [ "$(bound | wc -l)" = 2 ] && break || sleep 0.5; done
bound

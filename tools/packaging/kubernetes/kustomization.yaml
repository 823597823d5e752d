# docs/kubernetes.md explains these files.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hcafs
resources: [namespace.yaml, runtimeclass.yaml, daemonset.yaml]
configMapGenerator:
  - name: hcafs
    files:
      - topology.yaml
      - scenario.scn
      # - fabric.topo
# For device plugins:
# patches: [{path: device-nodes.yaml, target: {kind: DaemonSet}}]

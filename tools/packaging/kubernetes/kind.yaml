# kind create cluster --config kind.yaml
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
containerdConfigPatches:
  - |-
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.hcafs]
    runtime_type = "io.containerd.runc.v2"
    pod_annotations = ["hcafs.dev/*"]
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.hcafs.options]
    BinaryName = "/opt/hcafs/hcafs-runtime"
    SystemdCgroup = true

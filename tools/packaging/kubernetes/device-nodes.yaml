# Has the daemon keep character devices in the node's /dev/infiniband, which device plugins need.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --device-nodes=/host/dev
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: dev, mountPath: /host/dev}
- op: add
  path: /spec/template/spec/volumes/-
  value: {name: dev, hostPath: {path: /dev}}

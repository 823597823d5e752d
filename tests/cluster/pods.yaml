# The pods that checks.sh looks into.
apiVersion: v1
kind: Pod
metadata: {name: plain}
spec:
  runtimeClassName: hcafs
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: localhost/clients:1
      securityContext:
        runAsUser: 1000
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
---
# As its Helm chart deploys it.
apiVersion: v1
kind: Pod
metadata: {name: exporter}
spec:
  runtimeClassName: hcafs
  terminationGracePeriodSeconds: 0
  hostNetwork: true
  hostPID: true
  securityContext: {runAsUser: 65534, runAsNonRoot: true}
  containers:
    - name: main
      image: localhost/clients:1
      command: [prometheus-node-exporter, --web.listen-address=127.0.0.1:9100,
                --path.procfs=/host/proc, --path.sysfs=/host/sys, --path.rootfs=/host/root]
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts:
        - {name: proc, mountPath: /host/proc, readOnly: true}
        - {name: sys, mountPath: /host/sys, readOnly: true}
        - {name: root, mountPath: /host/root, readOnly: true, mountPropagation: HostToContainer}
  volumes:
    - {name: proc, hostPath: {path: /proc}}
    - {name: sys, hostPath: {path: /sys}}
    - {name: root, hostPath: {path: /}}
---
# As a device plugin is deployed.
apiVersion: v1
kind: Pod
metadata: {name: agent}
spec:
  runtimeClassName: hcafs
  terminationGracePeriodSeconds: 0
  hostNetwork: true
  containers:
    - name: main
      image: localhost/clients:1
      securityContext: {privileged: true}
      volumeMounts:
        - {name: sys, mountPath: /host-sys}
        - {name: dev, mountPath: /dev/infiniband}
  volumes:
    - {name: sys, hostPath: {path: /sys}}
    - {name: dev, hostPath: {path: /dev/infiniband, type: Directory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: one-device
  annotations: {hcafs.dev/view: container}
spec:
  runtimeClassName: hcafs
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: localhost/clients:1
      volumeMounts: [{name: verbs, mountPath: /dev/infiniband/uverbs0}]
  volumes:
    - {name: verbs, hostPath: {path: /dev/infiniband/uverbs0, type: CharDevice}}

apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hcafs
spec:
  selector:
    matchLabels: {app: hcafs}
  template:
    metadata:
      labels: {app: hcafs}
    spec:
      # The daemon answers the system calls of other pods' processes.
      hostPID: true
      # Its interface indexes keep clear of the node's.
      hostNetwork: true
      automountServiceAccountToken: false
      tolerations: [{operator: Exists}]
      containers:
        - name: hcafs
          # dist/hcafs-image.tar, loaded on each node.
          image: localhost/hcafs:1.1.0
          imagePullPolicy: IfNotPresent
          args: [node, --node=$(NODE_NAME), --config=/etc/hcafs, --install=/opt/hcafs, $(HCAFS_MOUNT)]
          env:
            - {name: HCAFS_MOUNT, value: /run/hcafs/host}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: {privileged: true}
          readinessProbe:
            exec: {command: [hcafs, status]}
            periodSeconds: 2
          volumeMounts:
            - {name: config, mountPath: /etc/hcafs, readOnly: true}
            - {name: program, mountPath: /opt/hcafs}
            - {name: mounts, mountPath: /run/hcafs, mountPropagation: Bidirectional}
      volumes:
        - {name: config, configMap: {name: hcafs}}
        - {name: program, hostPath: {path: /opt/hcafs, type: DirectoryOrCreate}}
        - {name: mounts, hostPath: {path: /run/hcafs, type: DirectoryOrCreate}}

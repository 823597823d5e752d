apiVersion: v1
kind: Namespace
metadata:
  name: hcafs
  labels:
    pod-security.kubernetes.io/enforce: privileged

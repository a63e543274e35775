apiVersion: v1
kind: Namespace
metadata:
  name: kinetune
  labels:
    pod-security.kubernetes.io/enforce: restricted

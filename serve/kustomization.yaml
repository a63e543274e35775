# Hands cluster.yaml to k8s/overlays/gpu. Kustomize reads no file outside a kustomization's own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: serve
    files: [config=cluster.yaml]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}

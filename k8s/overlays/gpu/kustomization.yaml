# For a cluster with NVIDIA's device plugin. Transfer and identity are trained and served on shares of a GPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base, ../../../serve]

replacements:
  - source: {kind: ConfigMap, name: serve, fieldPath: data.config}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.serveConfigV2]

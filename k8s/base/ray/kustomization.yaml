apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cluster.yaml, job.yaml, service.yaml]

# The job and the service each get a cluster of their own, made like the one in cluster.yaml.
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
      - select: {kind: RayService}
        fieldPaths: [spec.rayClusterConfig]

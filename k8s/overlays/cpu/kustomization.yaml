# For a cluster without GPUs. With the group left in, trials would wait for pods that can never start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]

patches:
  - target: {kind: RayCluster}
    patch: "- {op: remove, path: /spec/workerGroupSpecs/1}"
  - target: {kind: RayJob}
    patch: "- {op: remove, path: /spec/rayClusterSpec/workerGroupSpecs/1}"
  - target: {kind: RayService}
    patch: "- {op: remove, path: /spec/rayClusterConfig/workerGroupSpecs/1}"

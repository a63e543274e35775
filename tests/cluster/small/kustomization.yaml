# The gpu overlay, cut down to two cores and a few minutes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kinetune
resources: [../../../k8s/overlays/gpu]

configMapGenerator:
  - name: kinetune-sweep
    behavior: replace
    files: [sweep.yaml]

patches:
  - target: {kind: RayJob}
    patch: |
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/0/template/spec/containers/0/resources/limits/cpu, value: "1"}
      - {op: replace, path: /spec/rayClusterSpec/workerGroupSpecs/1/template/spec/containers/0/resources/limits/cpu, value: "2"}

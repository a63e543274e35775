# Apply an overlay, not this. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kinetune

resources:
  - namespace.yaml
  - network-policies.yaml
  - s3.yaml
  - postgres.yaml
  - mlflow.yaml
  - ray

generatorOptions:
  disableNameSuffixHash: true  # Kustomize would not carry a suffix into KubeRay's objects
configMapGenerator:
  - name: kinetune-stores
    literals:
      - MLFLOW_TRACKING_URI=http://mlflow:5000
      - MLFLOW_ARTIFACTS_DESTINATION=s3://kinetune/mlflow
      - KINETUNE_STORAGE=s3://kinetune/storage
      - AWS_ENDPOINT_URL=http://s3:8333
      - AWS_EC2_METADATA_DISABLED=true
  - name: kinetune-sweep
    files: [sweep.yaml]

patches:
  # Serving gets its models through MLflow, so it holds the API key in place of the bucket's.
  - target: {kind: RayService}
    patch: |
      - op: replace
        path: /spec/rayClusterConfig/headGroupSpec/template/spec/containers/0/envFrom/1/secretRef/name
        value: kinetune-api
      - op: replace
        path: /spec/rayClusterConfig/workerGroupSpecs/0/template/spec/containers/0/envFrom/1/secretRef/name
        value: kinetune-api
      - op: replace
        path: /spec/rayClusterConfig/workerGroupSpecs/1/template/spec/containers/0/envFrom/1/secretRef/name
        value: kinetune-api

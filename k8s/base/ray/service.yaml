# The champions, at kinetune-serve-svc:8000.
apiVersion: ray.io/v1
kind: RayService
metadata: {name: kinetune}
spec:
  rayClusterConfig: {}  # see kustomization.yaml
  # serve/cluster.yaml less its GPUs. The gpu overlay puts in that file itself.
  serveConfigV2: |
    http_options:
      host: 0.0.0.0
      port: 8000

    applications:
      - name: kinetune
        route_prefix: /
        import_path: kinetune.serving.applications:front
        args: {name: kinetune}

      - name: kinetune-recognition
        route_prefix: /v1/recognize
        import_path: kinetune.serving.applications:model
        args: {task: recognition}
        deployments:
          - name: recognition
            autoscaling_config: {min_replicas: 2, max_replicas: 16, target_ongoing_requests: 8, upscale_delay_s: 10}
            ray_actor_options: {num_cpus: 1}

      - name: kinetune-transfer
        route_prefix: /v1/transfer
        import_path: kinetune.serving.applications:model
        args: {task: transfer}
        deployments:
          - name: transfer
            autoscaling_config: {min_replicas: 2, max_replicas: 8, target_ongoing_requests: 8, upscale_delay_s: 10}
            ray_actor_options: {num_cpus: 1}

      - name: kinetune-identity
        route_prefix: /v1/identify
        import_path: kinetune.serving.applications:model
        args: {task: identity}
        deployments:
          - name: identity
            autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 2, upscale_delay_s: 10}
            ray_actor_options: {num_cpus: 1}

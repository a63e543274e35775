# A standing cluster for `ray job submit`. Idle, it is one head.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: kinetune}
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token}  # KubeRay makes a random one, in a Secret named after the cluster
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}

  headGroupSpec:
    rayStartParams:
      num-cpus: "0"  # it runs drivers, and no trials or models
      object-store-memory: &object-store "536870912"  # clips travel as Parquet files
    template:
      metadata: &labels
        labels: {app: ray}
      spec:
        enableServiceLinks: false
        securityContext: &not-root
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: &image kinetune:0.1.0
            # KubeRay runs this before `ray start`. Without the file, Ray asks cloud metadata addresses who it runs on.
            args: ["echo {} > ~/ray_bootstrap_config.yaml"]
            env: &env
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              - {name: RAY_SERVE_ENABLE_HA_PROXY, value: "1"}
              - {name: RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD, value: "0"}
              # After three waits of 5 s, Serve would kill a proxy that a busy node is still starting.
              - {name: RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S, value: "30"}
              # HAProxy is reloaded whenever a replica comes or goes, and would cut live streams two minutes later.
              - {name: RAY_SERVE_HAPROXY_HARD_STOP_AFTER_S, value: "86400"}
              - {name: RAY_SERVE_PORT_QUARANTINE_S, value: "150"}  # it would grow with the line above
            envFrom: &stores
              - configMapRef: {name: kinetune-stores}
              - secretRef: {name: kinetune-s3}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
              - {name: serve, containerPort: 8000}
            # KubeRay adds the readiness probe, which on a serving worker also asks Serve's proxy.
            startupProbe: &started
              httpGet: {path: /api/healthz, port: 52365}
              timeoutSeconds: 10
              failureThreshold: 30
            livenessProbe: &alive
              httpGet: {path: /api/healthz, port: 52365}
              timeoutSeconds: 10
              failureThreshold: 12
            resources:
              requests: {cpu: "1", memory: 8Gi}
              limits: {cpu: "4", memory: 8Gi}
            securityContext: &confined
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
              - &home-mount {name: home, mountPath: /home/kinetune}
              - &tmp-mount {name: tmp, mountPath: /tmp}
              - {name: sweep, mountPath: /config}
        volumes:
          - &home {name: home, emptyDir: {}}
          - &tmp {name: tmp, emptyDir: {}}
          - {name: sweep, configMap: {name: kinetune-sweep}}

  workerGroupSpecs:
    - groupName: cpu
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {object-store-memory: *object-store}
      template:
        metadata: *labels
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *not-root
          containers:
            - name: ray
              image: *image
              env: *env
              envFrom: *stores
              startupProbe: *started
              livenessProbe: *alive
              resources:
                limits: {cpu: "4", memory: 8Gi}
              securityContext: *confined
              volumeMounts: [*home-mount, *tmp-mount]
          volumes: [*home, *tmp]

    - groupName: gpu
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {object-store-memory: *object-store}
      template:
        metadata: *labels
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *not-root
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
          containers:
            - name: ray
              image: *image
              env: *env
              envFrom: *stores
              startupProbe: *started
              livenessProbe: *alive
              resources:
                limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}  # four trials share the card
              securityContext: *confined
              volumeMounts: [*home-mount, *tmp-mount]
          volumes: [*home, *tmp]

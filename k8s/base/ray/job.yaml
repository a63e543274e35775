# One sweep. If its head is lost, KubeRay starts over on a new cluster, and --resume goes on from the bucket.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: kinetune-sweep}
spec:
  entrypoint: python pipelines/sweep.py --data s3://kinetune/data --config /config/sweep.yaml --resume
  suspend: true  # until the data is in the bucket
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec: {}  # see kustomization.yaml
  # KubeRay fills in the command and Ray's token. Its own template would not pass the namespace's security level.
  submitterPodTemplate:
    metadata:
      labels: {app: ray}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: kinetune:0.1.0
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}

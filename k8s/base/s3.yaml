# SeaweedFS, for data, shards, checkpoints and MLflow's artifacts.
apiVersion: v1
kind: Service
metadata: {name: s3}
spec:
  selector: {app: s3}
  ports: [{name: s3, port: 8333}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: s3}
spec:
  serviceName: s3
  selector:
    matchLabels: {app: s3}
  template:
    metadata:
      labels: {app: s3}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: seaweedfs
          image: chrislusf/seaweedfs:4.18
          workingDir: /data
          command: [weed, server]
          args:
            - -dir=/data
            # Only the S3 gateway asks for a key, so the other parts stay on loopback.
            - -ip=127.0.0.1
            - -ip.bind=127.0.0.1
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port.iceberg=0
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=1000
            - -volume.max=100  # times the line above fits the claim below
          envFrom:
            - secretRef: {name: kinetune-s3}
          lifecycle:
            # Makes the bucket, and turns off the removal of empty folders, which can take a file that is written at
            # that moment with it (SeaweedFS issue 10779).
            postStart:
              exec:
                command:
                  - sh
                  - -c
                  - |
                    until curl -fsS -X PUT -H 'Seaweed-X-Amz-Allow-Empty-Folders: true' \
                      'http://127.0.0.1:8888/buckets/kinetune?tagging'; do
                      echo s3.bucket.create -name kinetune | weed shell -master=127.0.0.1:9333 || sleep 1
                    done
          ports: [{name: s3, containerPort: 8333}]
          startupProbe:
            httpGet: {path: /healthz, port: 8333}
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /healthz, port: 8333}
          livenessProbe:
            httpGet: {path: /healthz, port: 8333}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}

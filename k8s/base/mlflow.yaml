# It passes artifacts to and from S3, so that its clients need no key and no driver.
apiVersion: v1
kind: Service
metadata: {name: mlflow}
spec:
  selector: {app: mlflow}
  ports: [{name: http, port: 5000}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mlflow}
spec:
  selector:
    matchLabels: {app: mlflow}
  template:
    metadata:
      labels: {app: mlflow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # or Kubernetes would set MLFLOW_PORT to an address
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mlflow
          image: kinetune:0.1.0
          workingDir: /tmp
          command: [mlflow, server]
          args:
            - --host=0.0.0.0
            - --port=5000
            - --workers=1  # only drivers and the serving front talk to it
            - --backend-store-uri=postgresql+psycopg://mlflow@postgres/postgres  # the driver reads PGPASSWORD
            - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
          env:
            - {name: HOME, value: /tmp}
            - {name: MLFLOW_DISABLE_TELEMETRY, value: "true"}
            - {name: MLFLOW_MODEL_CATALOG_URI, value: ""}
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}  # for language models; takes gigabytes
          envFrom:
            - configMapRef: {name: kinetune-stores}
            - secretRef: {name: kinetune-s3}
            - secretRef: {name: kinetune-postgres}
          ports: [{name: http, containerPort: 5000}]
          startupProbe:
            httpGet: {path: /health, port: 5000}
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /health, port: 5000}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /health, port: 5000}
            timeoutSeconds: 30
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}

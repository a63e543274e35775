# MLflow's runs and registry.
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  selector: {app: postgres}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999  # the image's own user
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch  # PostgreSQL refuses a folder that its group may write
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:18
          # Not the image's entry point, so that the three-node test can run the same lines.
          command:
            - bash
            - -ec
            - |
              if [ ! -d "$PGDATA" ]; then
                rm -rf "$PGDATA.new"
                initdb "$PGDATA.new" --username=mlflow --pwfile=<(echo "$PGPASSWORD") --auth=scram-sha-256 --encoding=UTF8
                echo "host all all all scram-sha-256" >>"$PGDATA.new/pg_hba.conf"
                mv "$PGDATA.new" "$PGDATA"
              fi
              chmod 700 "$PGDATA"
              exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp
          env:
            - {name: PGDATA, value: /data/postgres}
          envFrom:
            - secretRef: {name: kinetune-postgres}
          ports: [{name: postgres, containerPort: 5432}]
          startupProbe:
            exec: &answers
              command: [pg_isready, --host=127.0.0.1, --username=mlflow, --dbname=postgres]
            timeoutSeconds: 10
            failureThreshold: 60
          readinessProbe: {exec: *answers, timeoutSeconds: 10}
          livenessProbe: {exec: *answers, timeoutSeconds: 10}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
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
          requests: {storage: 20Gi}

# Nothing passes but what is named here. MLflow has no login, so these are all that guards it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: only-dns}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray}
spec:
  podSelector:
    matchLabels: {app: ray}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: ray}}}]
    - from:
        - namespaceSelector: {}
          podSelector: {matchLabels: {app.kubernetes.io/name: kuberay-operator}}
      ports: [{port: 8265}]
    - ports: [{port: 8000}]  # the service, which asks for its API key
  egress:
    - to: [{podSelector: {matchLabels: {app: ray}}}]
    - to: [{podSelector: {matchLabels: {app: mlflow}}}]
      ports: [{port: 5000}]
    - to: [{podSelector: {matchLabels: {app: s3}}}]
      ports: [{port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray-autoscaler}
spec:
  podSelector:
    matchLabels: {ray.io/node-type: head}
  policyTypes: [Egress]
  egress:
    # Kubernetes' API server, which no selector can name. Add its address to narrow this.
    - ports: [{port: 443}, {port: 6443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: mlflow}
spec:
  podSelector:
    matchLabels: {app: mlflow}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: ray}}}]
      ports: [{port: 5000}]
  egress:
    - to: [{podSelector: {matchLabels: {app: postgres}}}]
      ports: [{port: 5432}]
    - to: [{podSelector: {matchLabels: {app: s3}}}]
      ports: [{port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector:
    matchLabels: {app: postgres}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: mlflow}}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: s3}
spec:
  podSelector:
    matchLabels: {app: s3}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: ray}}}, {podSelector: {matchLabels: {app: mlflow}}}]
      ports: [{port: 8333}]

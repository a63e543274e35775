# One image for Ray's pods and for MLflow, with or without a GPU. From the repository's root:
#   docker build --file k8s/Dockerfile --tag kinetune:0.1.0 .
FROM python:3.11-slim

# KubeRay's readiness probe for serving pods calls wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home kinetune

WORKDIR /app
COPY pyproject.toml constraints.txt README.md ./
COPY platform platform
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster]'
COPY pipelines pipelines
COPY tune_configs tune_configs

USER 1000:1000

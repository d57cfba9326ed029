# Needs PostgreSQL, an S3 bucket and the Secret `sfumato`. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [api.yaml, worker.yaml]

patches:
  - path: every-pod.yaml
    target: { kind: Deployment }

labels:
  - pairs: { app.kubernetes.io/name: sfumato }
    includeSelectors: true

images:
  - name: sfumato
    newName: registry.example.com/sfumato
    newTag: cpu

configMapGenerator:
  - name: sfumato
    literals:
      - SFUMATO_PUBLIC_URL=https://sfumato.example.com
      - SFUMATO_BLOB_URL=s3://sfumato/blobs
      - AWS_REGION=eu-central-1

# The same installation with a GPU for each replica. Needs NVIDIA's device plug-in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../base]

patches:
  - path: gpu.yaml
    target: { kind: Deployment, name: sfumato-api } # leave out the name to train on GPUs too

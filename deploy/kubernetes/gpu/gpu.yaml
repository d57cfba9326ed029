apiVersion: apps/v1
kind: Deployment
metadata:
  name: on-a-gpu
spec:
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: sfumato
          image: registry.example.com/sfumato:cuda
          resources: # images are still decoded on the CPU
            requests: { cpu: 4, memory: 4Gi }
            limits: { cpu: 4, memory: 8Gi, nvidia.com/gpu: 1 }

apiVersion: apps/v1
kind: Deployment
metadata:
  name: sfumato-worker
spec:
  # A worker has no port to probe. One that cannot start exits, and the others take over from one
  # that falls silent.
  minReadySeconds: 30
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      containers:
        - name: sfumato
          args: [worker]
          # Kubernetes kills a whole container at its memory limit. Keep that above
          # SFUMATO_JOB_MEMORY_MB, so that only the job fails.
          resources:
            requests: { cpu: 2, memory: 4Gi, ephemeral-storage: 20Gi }
            limits: { cpu: 2, memory: 10Gi }
---
# A job keeps at least one of its two cores busy, so workers are added while all of them have one.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sfumato-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: sfumato-worker }
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 40 }
  behavior:
    scaleDown: # a job whose worker is removed begins again on another
      stabilizationWindowSeconds: 3600

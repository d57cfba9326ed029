apiVersion: apps/v1
kind: Deployment
metadata:
  name: sfumato-api
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: api }
  template:
    metadata:
      labels: { app.kubernetes.io/component: api }
    spec:
      terminationGracePeriodSeconds: 320 # the pause below, and SFUMATO_SHUTDOWN_TIMEOUT_S
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: api }
      containers:
        - name: sfumato
          args: [serve, --no-worker, --host, 0.0.0.0]
          resources: # the CPU limit sets the number of threads
            requests: { cpu: 2, memory: 2Gi, ephemeral-storage: 10Gi }
            limits: { cpu: 2, memory: 6Gi }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 10
          lifecycle:
            preStop: # calls still arrive until every proxy has heard that the pod is going
              sleep: { seconds: 10 }
---
apiVersion: v1
kind: Service
metadata:
  name: sfumato
spec:
  selector: { app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sfumato-api
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: sfumato-api }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sfumato-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/component: api }

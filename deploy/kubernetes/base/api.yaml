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
      terminationGracePeriodSeconds: 320 # SFUMATO_DRAIN_S and SFUMATO_SHUTDOWN_TIMEOUT_S
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: api }
      containers:
        - name: sfumato
          args: [serve, --no-worker, --host, 0.0.0.0]
          env: # calls still arrive until every proxy has heard that the pod is going
            - { name: SFUMATO_DRAIN_S, value: "10" }
          resources: # the CPU limit sets the number of threads
            requests: { cpu: 2, memory: 2Gi, ephemeral-storage: 10Gi }
            limits: { cpu: 2, memory: 6Gi }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 10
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

# What replicas and workers have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-pod
spec:
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # the Service would add SFUMATO_* variables of its own
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sfumato
          image: sfumato
          envFrom:
            - configMapRef: { name: sfumato }
            - secretRef: { name: sfumato }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: vectors, mountPath: /var/cache/sfumato/vectors }
      volumes: # work in progress and copies: nothing that has to outlive the pod
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - { name: vectors, emptyDir: {} }

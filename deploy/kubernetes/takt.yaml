# It needs a claim named takt-models and a secret named takt-keys. See docs/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: takt
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: takt
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: takt
    spec:
      # More than the pause before the stop and the drain together.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      # The service's variables would be named TAKT_, as takt's own are.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: takt
      containers:
        - name: takt
          # Built from deploy/Containerfile. Name your own registry here.
          image: takt:0.1.0
          args:
            - /models/model.gguf
            - --memory=1024MiB
            - --drain-ms=25000
            - --allow-host=takt
            - --allow-host=takt.$(NAMESPACE)
            - --allow-host=takt.$(NAMESPACE).svc
            - --allow-host=takt.$(NAMESPACE).svc.cluster.local
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: TAKT_API_KEY
              valueFrom:
                secretKeyRef:
                  name: takt-keys
                  key: api-key
          ports:
            - name: http
              containerPort: 8080
          # --memory, and 64 MiB for the kernel's page tables and socket buffers. takt starts a
          # thread for each CPU of the limit.
          resources:
            requests:
              cpu: "2"
              memory: 1088Mi
            limits:
              cpu: "2"
              memory: 1088Mi
          # Ten minutes, since a new pod packs the model.
          startupProbe:
            httpGet:
              path: /ready
              port: http
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          readinessProbe:
            httpGet:
              path: /ready
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # Requests still come until every node has dropped the pod, and a drain would refuse them.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: models
              mountPath: /models
              readOnly: true
            - name: cache
              mountPath: /var/cache/takt
      volumes:
        - name: models
          persistentVolumeClaim:
            claimName: takt-models
            readOnly: true
        # It outlives a container, so a restart finds the model packed and the prefixes warm.
        - name: cache
          emptyDir:
            sizeLimit: 4Gi
---
apiVersion: v1
kind: Service
metadata:
  name: takt
spec:
  selector:
    app.kubernetes.io/name: takt
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: takt
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: takt
  minReplicas: 2
  maxReplicas: 8
  # Not the CPU, which one request fills as eight do. adapter-rules.yaml makes this metric.
  metrics:
    - type: Pods
      pods:
        metric:
          name: takt_waiting_requests
        target:
          type: AverageValue
          averageValue: "2"
  behavior:
    # A queue is empty as soon as there are just enough pods, so they go one at a time.
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - type: Pods
          value: 1
          periodSeconds: 300
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: takt
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: takt

apiVersion: v1
kind: Service
metadata:
  name: weftnet
spec:
  clusterIP: None
  # No node is ready until it has found the others.
  publishNotReadyAddresses: true
  selector: { app: weftnet }
  ports:
    - { name: mesh, port: 7946 }
    - { name: http, port: 8080 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weftnet
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: weftnet }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weftnet
spec:
  serviceName: weftnet
  replicas: 3
  # Founding, and starting again after a full stop, need several nodes at once.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: { app: weftnet }
  template:
    metadata:
      labels: { app: weftnet }
    spec:
      automountServiceAccountToken: false
      # The service would otherwise add variables whose names start with WEFTNET_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: weftnet }
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: weftnet }
      containers:
        - name: weftnet
          image: weftnet
          env:
            - { name: WEFTNET_SEEDS, value: "weftnet:7946" }
            - { name: WEFTNET_EXPECT, value: "3" }
            - { name: WEFTNET_SECRET_FILE, value: /etc/weftnet/secret }
            - name: WEFTNET_ADVERTISE
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: WEFTNET_ZONE
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['topology.kubernetes.io/zone']" }
          ports:
            - { name: mesh, containerPort: 7946 }
            - { name: http, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # Holds up a rolling update, and evictions, until every copy is in place.
          readinessProbe:
            httpGet: { path: "/readyz?restart", port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: secret, mountPath: /etc/weftnet, readOnly: true }
      volumes:
        - name: secret
          secret: { secretName: weftnet }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }

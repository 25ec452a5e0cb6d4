# Three firngrid nodes with disks. docs/deployment.md says what to create first: the image, etcd and two secrets.
apiVersion: v1
kind: Service
metadata:
  name: firngrid
  labels: { app.kubernetes.io/name: firngrid }
spec:
  # Clients and peers dial each node by its own name, and must find it before it is ready and while it hands over.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: firngrid }
  ports:
    - { name: grid, port: 7400 }
---
# A way in, for `connect`, the console and PostgreSQL's protocol: any node that is ready.
apiVersion: v1
kind: Service
metadata:
  name: firngrid-any
  labels: { app.kubernetes.io/name: firngrid }
spec:
  selector: { app.kubernetes.io/name: firngrid }
  ports:
    - { name: grid, port: 7400 }
    - { name: postgres, port: 5432 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firngrid
spec:
  # No more than a partition has backups.
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: firngrid }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: firngrid
spec:
  serviceName: firngrid
  replicas: 3
  # After a stop of all, a node may need any other's data. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: { app.kubernetes.io/name: firngrid }
  template:
    metadata:
      labels: { app.kubernetes.io/name: firngrid }
    spec:
      # On SIGTERM a node hands its partitions to their backups, and first moves any that has none.
      terminationGracePeriodSeconds: 600
      # Those would be variables such as FIRNGRID_PORT, which a node reads as options.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: firngrid }
      containers:
        - name: firngrid
          image: firngrid:0.1.0
          args: [node, --data, /data/node, --pg-port, '5432']
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            # A partition and its backup then lie on different machines.
            - name: FIRNGRID_ZONE
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
            - { name: FIRNGRID_ADVERTISE, value: '$(POD).firngrid.$(NAMESPACE).svc' }
            - { name: FIRNGRID_COORDINATOR, value: 'etcd://etcd:2379/$(NAMESPACE)' }
            - { name: FIRNGRID_SECRET_FILE, value: /etc/firngrid/secret/secret }
            - { name: FIRNGRID_TLS_CERT, value: /etc/firngrid/tls/tls.crt }
            - { name: FIRNGRID_TLS_KEY, value: /etc/firngrid/tls/tls.key }
            - { name: FIRNGRID_TLS_CA, value: /etc/firngrid/tls/ca.crt }
            # For commands run in the pod, such as `firngrid status`.
            - { name: FIRNGRID_URL, value: 'wss://$(POD).firngrid.$(NAMESPACE).svc:7400' }
          ports:
            - { name: grid, containerPort: 7400 }
            - { name: postgres, containerPort: 5432 }
          # A pod counts as available only once it has caught up, so an update never takes a partition's last copy.
          startupProbe:
            httpGet: { scheme: HTTPS, port: grid, path: /startupz }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1800
          readinessProbe:
            httpGet: { scheme: HTTPS, port: grid, path: /readyz }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { scheme: HTTPS, port: grid, path: /livez }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A node uses one core. A CPU limit could pause it until its peers drop it.
          resources:
            requests: { cpu: '1', memory: 4Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
            - { name: secret, mountPath: /etc/firngrid/secret, readOnly: true }
            - { name: tls, mountPath: /etc/firngrid/tls, readOnly: true }
      volumes:
        - { name: scratch, emptyDir: {} }
        - { name: secret, secret: { secretName: firngrid-secret, defaultMode: 0440 } }
        - { name: tls, secret: { secretName: firngrid-tls, defaultMode: 0440 } }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 16Gi }

# Samples every JVM on each node. Set the image twice. See jstrata-containers(7).
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jstrata
spec:
  selector:
    matchLabels: {app: jstrata}
  template:
    metadata:
      labels: {app: jstrata}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes the store's folder for root.
        - name: own-store
          image: localhost/jstrata:1.1.0
          imagePullPolicy: IfNotPresent
          command: [chown, "jstrata:jstrata", /var/lib/jstrata]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/jstrata}
      containers:
        - name: jstrata
          image: localhost/jstrata:1.1.0
          imagePullPolicy: IfNotPresent
          args: [run, --user, jstrata, --host-name, "$(NODE)"]
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          # Runtimes give added capabilities only to root. Only the broker stays root.
          # The group is jstrata's, so that commands under kubectl exec can read the store.
          securityContext:
            runAsUser: 0
            runAsGroup: 7470
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [SETUID, SETGID, SYS_PTRACE]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/jstrata}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            - {name: scratch, mountPath: /var/tmp}
      volumes:
        - name: store
          hostPath: {path: /var/lib/jstrata, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: scratch
          emptyDir: {}

# Samples the JVM of one pod, without any capability. Copy what the comments mark into your own pod,
# and set the images. See jstrata-containers(7).
apiVersion: v1
kind: Pod
metadata:
  name: shop
spec:
  # jstrata must see the JVM's process, and have its user and group.
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: app
      image: localhost/shop:latest
      imagePullPolicy: IfNotPresent
    # The sidecar, and its volume.
    - name: jstrata
      image: localhost/jstrata:1.1.0
      imagePullPolicy: IfNotPresent
      args: [run]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: store, mountPath: /var/lib/jstrata}
  volumes:
    - name: store
      emptyDir: {}

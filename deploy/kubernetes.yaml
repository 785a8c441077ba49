# Paddock's operator. Put your registry in place of "localhost/", and see docs/hosts.md.
apiVersion: v1
kind: Namespace
metadata:
  name: paddock
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
# Apart from the operator's, so that no pod of a sandbox can mount its token.
apiVersion: v1
kind: Namespace
metadata:
  name: paddock-sandboxes
  labels: { pod-security.kubernetes.io/enforce: baseline }
---
# A sandbox needs no network at all: its traffic goes through the gateway.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: deny-all, namespace: paddock-sandboxes }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# At its start the operator has a pod try to reach it here, to prove that the policy above holds.
# Another policy that stopped that pod on its way in would make the proof worthless.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: admit-probe, namespace: paddock }
spec:
  podSelector: { matchLabels: { app: paddock-operator } }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: paddock-sandboxes } }
      ports: [{ port: 7724 }]
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: paddock-operator, namespace: paddock }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: paddock-operator, namespace: paddock-sandboxes }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete] }
  - { apiGroups: [""], resources: [pods/exec], verbs: [create, get] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, get, list, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: paddock-operator, namespace: paddock-sandboxes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: paddock-operator }
subjects: [{ kind: ServiceAccount, name: paddock-operator, namespace: paddock }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: paddock-operator, namespace: paddock }
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector: { matchLabels: { app: paddock-operator } }
  template:
    metadata: { labels: { app: paddock-operator } }
    spec:
      serviceAccountName: paddock-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: operator
          image: localhost/paddock:latest
          imagePullPolicy: IfNotPresent
          command:
            - paddock
            - operator
            - --namespace=paddock-sandboxes
            - --guest-image=localhost/paddock:latest
            - --image-prefix=localhost/paddock-
            - --start-timeout=2m
          envFrom: [{ secretRef: { name: paddock-operator } }]
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
            - { name: secret, mountPath: /etc/paddock, readOnly: true }
      volumes:
        - { name: scratch, emptyDir: {} }
        - { name: secret, secret: { secretName: paddock-operator } }

# Two Indexed Jobs. The first compiles what is not delivered yet, in pods that have no key. The second signs,
# boots and delivers that. Below, set the image to a release's builder, REPOSITORY and the volume's class. Then, once:
#
#   kubectl create configmap nvbuild --from-file ci/matrix.yaml --from-file ci/steps.sh --from-file signing-cert.der
#   kubectl create secret generic nvbuild-key --from-file signing-key.pem
#   kubectl create secret generic nvbuild-push --from-file config.json=push.json
#   kubectl create secret generic nvbuild-compile --from-file config.json=pull.json --from-literal cache="$(openssl rand -hex 16)"
#
# push.json and pull.json are Docker's config.json, with a login that may push and one that may only pull.
# For deb and rpm, also set PACKAGES and NVBUILD_URL, and add repository-key.asc to nvbuild-key and an rclone.conf to
# each of the other two secrets. For each run:
#
#   kubectl delete job nvbuild-compile nvbuild --ignore-not-found
#   kubectl apply -f ci/kubernetes-job.yaml
#   kubectl wait --for condition=complete --timeout 2h job/nvbuild-compile
#   kubectl patch job nvbuild --patch '{"spec": {"suspend": false}}'
apiVersion: v1
kind: List
items:
  # It keeps each shard's cache, and carries the artifacts from the first Job to the second.
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: nvbuild
    spec:
      accessModes: [ReadWriteMany]
      resources:
        requests: {storage: 50Gi}

  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: nvbuild-compile
    spec:
      <<: &indexed
        completionMode: Indexed
        completions: 4 # and SHARDS below
        parallelism: 4
        backoffLimitPerIndex: 2
        podFailurePolicy:
          rules:
            - action: Ignore
              onPodConditions: [{type: DisruptionTarget, status: "True"}]
            - action: FailIndex # only a network failure is worth retrying
              onExitCodes: {operator: NotIn, values: [4]}
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: compile
              <<: &builder
                image: registry.example.org/nvbuild
                command: [sh, -euc]
                resources:
                  requests: {cpu: "4", memory: 4Gi, ephemeral-storage: 10Gi}
                  limits: {cpu: "4", memory: 4Gi}
                securityContext: # what the plain chroot takes
                  allowPrivilegeEscalation: false
                  seccompProfile: {type: RuntimeDefault}
                  capabilities:
                    drop: [ALL]
                    add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, MKNOD, SETGID, SETPCAP, SETUID, SYS_CHROOT]
              args:
                - |
                  mkdir -p "/shared/$JOB_COMPLETION_INDEX"
                  cd "/shared/$JOB_COMPLETION_INDEX"
                  rm -rf out digests
                  shards=$(sh /ci/steps.sh plan /ci/matrix.yaml "$REPOSITORY" "$((JOB_COMPLETION_INDEX + 1))/$SHARDS")
                  sh /ci/steps.sh build /ci/matrix.yaml $(echo "$shards" | jq -r '.[]') >digests
                  nvbuild cache prune --older-than 30
              env:
                - {name: SHARDS, value: "4"}
                - &repository {name: REPOSITORY, value: registry.example.org/nvidia-driver}
                - &packages {name: PACKAGES, value: ""} # a remote of rclone, such as bucket:drivers
                - &rclone {name: RCLONE_CONFIG, value: /login/rclone.conf}
                - &certificate {name: NVBUILD_CERT, value: /ci/signing-cert.der}
                - &sign {name: NVBUILD_SIGN, value: "true"}
                - &login {name: DOCKER_CONFIG, value: /login}
                - {name: NVBUILD_REFRESH, value: "true"} # read NVIDIA's current releases and advisories
                - {name: NVBUILD_CACHE, value: cache}
                - {name: NVBUILD_CACHE_SECRET, valueFrom: {secretKeyRef: {name: nvbuild-compile, key: cache}}}
              volumeMounts:
                - &ci {name: ci, mountPath: /ci}
                - {name: login, mountPath: /login}
                - {name: shared, mountPath: /shared}
          volumes:
            - {name: ci, configMap: {name: nvbuild}}
            - {name: login, secret: {secretName: nvbuild-compile, defaultMode: 256}}
            - {name: shared, persistentVolumeClaim: {claimName: nvbuild}}

  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: nvbuild
    spec:
      <<: *indexed
      suspend: true # until the first is complete
      parallelism: 1 # a repository of packages has one index; without one, raise this
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          # On a quiet night the list of digests is empty, and there is no signed/.
          initContainers:
            - name: sign
              <<: *builder
              args:
                - |
                  ln -s "/shared/$JOB_COMPLETION_INDEX/out" out
                  digests=$(cat "/shared/$JOB_COMPLETION_INDEX/digests")
                  if [ -n "$digests" ]; then echo "$digests" | sh /ci/steps.sh sign; fi
              workingDir: /work
              env:
                - *certificate
                - &key {name: NVBUILD_KEY, value: /key/signing-key.pem}
              volumeMounts:
                - *ci
                - &work {name: work, mountPath: /work}
                - {name: shared, mountPath: /shared, readOnly: true}
                - {name: key, mountPath: /key}
            - name: test
              <<: *builder
              args: ['if [ -d signed ]; then sh /ci/steps.sh test; fi']
              workingDir: /work
              env:
                - *certificate
                - {name: ALLOW_UNTESTED, value: ""} # see steps.sh
              volumeMounts: [*ci, *work]
          containers:
            - name: push
              <<: *builder
              args:
                - |
                  [ -d signed ] || exit 0
                  sh /ci/steps.sh push "$REPOSITORY"
                  if [ -n "$PACKAGES" ]; then sh /ci/steps.sh publish; fi
              workingDir: /work
              env:
                - *repository
                - *certificate
                - *key
                - *sign
                - *login
                - *packages
                - *rclone
                - {name: GPG_KEY, value: /key/repository-key.asc}
                - {name: NVBUILD_URL, value: ""} # where nodes reach PACKAGES
                - {name: NVBUILD_KEEP, value: "10"}
              volumeMounts:
                - *ci
                - *work
                - {name: login, mountPath: /login}
                - {name: key, mountPath: /key}
          volumes:
            - {name: ci, configMap: {name: nvbuild}}
            - {name: work, emptyDir: {}}
            - {name: login, secret: {secretName: nvbuild-push, defaultMode: 256}}
            - {name: key, secret: {secretName: nvbuild-key, defaultMode: 256}}
            - {name: shared, persistentVolumeClaim: {claimName: nvbuild}}

# shellcheck shell=dash
# shellcheck disable=SC2016,SC2086 # jq has variables of its own, and ids have no blanks.
# SPDX-License-Identifier: GPL-2.0-or-later
# A kubelet with containerd, and Podman, under systemd. The installed files are unedited.

# The packages' own scripts have not run. An initramfs allows no pivot_root, and has no overlayfs.
configure() {
    mkdir -p /etc/systemd/system/user@.service.d /etc/containerd /home/ann /tmp/pods /var/log
    rm /usr/lib/tmpfiles.d/tmp.conf # It would empty /tmp.
    hostname node1 && chmod 1777 /tmp /var/tmp && chown 1000 /home/ann
    echo '127.0.0.1 localhost node1' >/etc/hosts && : >/etc/resolv.conf
    printf '%s\n' ann:x:1000:1000::/home/ann:/bin/sh messagebus:x:100:100::/: >>/etc/passwd
    printf '%s\n' root:x:0: ann:x:1000: messagebus:x:100: >/etc/group
    echo ann:100000:65536 | tee /etc/subuid >/etc/subgid
    tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
    printf '%s\n' '[Service]' PAMName= 'Environment=XDG_RUNTIME_DIR=/run/user/%i' >/etc/systemd/system/user@.service.d/pam.conf
    printf '%s\n' '[engine]' no_pivot_root=true 'events_logger="none"' >/etc/containers/containers.conf
    printf '%s\n' '[storage]' 'driver="vfs"' 'runroot="/run/containers"' 'graphroot="/var/lib/containers"' >/etc/containers/storage.conf
    cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
containerd.snapshotter = "native"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { BinaryName = "crun", NoPivotRoot = true, SystemdCgroup = true } }
END
    cat >/tmp/kubelet.yaml <<'END'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /tmp/pods
cgroupDriver: systemd
enableServer: false
healthzPort: 0
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
}

has_booted() { systemctl is-active -q basic.target 2>/dev/null; }

make_image() {
    wait_until has_booted && tar -chf /tmp/root.tar /bin/busybox /lib64 /lib/*/libc.so.6 /lib/*/libresolv.so.2 2>/dev/null &&
        podman import -q -c 'CMD ["/bin/busybox", "sleep", "1000"]' /tmp/root.tar localhost/busybox:1 &&
        podman save -q -o /tmp/image.tar localhost/busybox:1
}

# The work of each container: it touches 32 MiB, and ends by writing its cgroup's CPU time.
WORK='busybox dd if=/dev/zero of=/dev/null bs=32M count=200 2>/dev/null; busybox head -n 1 /sys/fs/cgroup/cpu.stat'

# of_job ID FILTER
of_job() { pcp-perfevent job --json "$1" | jq -r ".jobs[] | $2" | xargs; }
is_over() { [ "$(of_job "$1" '.ended != null')" = true ]; }

# has_report ID KIND USER MICROSECONDS: the job also holds its runtime's work, so it may have more.
has_report() {
    wait_until is_over $1 || return
    share=$(of_job $1 ".time.used * 1e8 / $4")
    echo "CPU time, in percent of the container's own: $share"
    expect job "$(of_job $1 '.kind, .id, .complete, .user, .cpus, .memory.limit, .memory.peak > 33554432')" \
        "$2 $1 true $3 0.5 134217728 true" && between 99 115 $share &&
        [ "$(of_job $1 '.waits.throttled > 0 and .events.page_faults > 0')" = true ]
}

has_logged() { grep -qs usage_usec /var/log/pods/*/work/0.log; }

follows_a_static_pod() {
    start_as_installed && systemctl start containerd &&
        ctr -n k8s.io images import --snapshotter native /tmp/image.tar >/dev/null || return
    cat >/tmp/pods/pod.yaml <<END
apiVersion: v1
kind: Pod
metadata: {name: work}
spec:
  hostNetwork: true
  restartPolicy: Never
  securityContext: {runAsUser: 1000}
  containers:
  - name: work
    image: localhost/busybox:1
    imagePullPolicy: Never
    command: [/bin/busybox, sh, -c, '$WORK']
    resources: {limits: {cpu: 500m, memory: 128Mi}, requests: {cpu: 100m}}
END
    systemd-run -q -u kubelet -p StandardError=file:/tmp/kubelet.log kubelet --config /tmp/kubelet.yaml || return
    wait_until has_logged || { tail -n 20 /tmp/kubelet.log; return 1; }
    set -- /var/log/pods/*
    used=$(sed -n 's/.*usage_usec //p' $1/work/0.log)
    rm /tmp/pods/pod.yaml && has_report ${1##*_} kubernetes ann $used && systemctl stop kubelet containerd
}

# follows_podman USER COMMAND...: the command runs Podman as that user.
follows_podman() {
    owner=$1 && shift
    start_as_installed && "$@" load -q -i /tmp/image.tar >/dev/null &&
        used=$("$@" run --rm --network none --cidfile /tmp/$owner.id --cpus 0.5 -m 128m localhost/busybox:1 busybox sh -c "$WORK") &&
        has_report "$(cat /tmp/$owner.id)" containers $owner ${used#* } &&
        expect jobs "$(pcp-perfevent job --json | jq '.jobs | length')" 1
}

in_session() {
    systemctl start dbus user@1000 &&
        as_user env XDG_RUNTIME_DIR=/run/user/1000 systemd-run --user -q --wait --pipe "$@" </dev/null
}

echo # The firmware leaves its last line open.
configure

# systemd must be the first process, so the tests go on in a child.
(
    check "an image is made of busybox" make_image
    check "a static pod has its uid, its limits and the kernel's CPU time" follows_a_static_pod
    check "so has a container of root's, and its monitor is no job" follows_podman root podman
    check "so has a rootless container" follows_podman ann in_session podman
    echo "all ran"
    poweroff -f
) &
exec /lib/systemd/systemd --unit=basic.target --show-status=no

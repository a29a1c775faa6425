#!/usr/bin/env bash
# Process 1 of a test host, until it hands over to a real init. lab-host.ts starts it in fresh namespaces.
# Usage: boot-host.sh FOLDER IMAGE NAME systemd|openrc [SOURCE TARGET]...   (pairs are mounted read-only)
set -euo pipefail
folder=$1 image=$2 name=$3 init=$4
shift 4

# The lab's own process ids are still in /proc, so this is the id by which the lab can enter the host.
read -r pid _ </proc/self/stat
echo "$pid" >"$folder/pid"

# The host may change its own network's settings, which the CNI plugins do.
mount_for_pods() {
  mount --bind proc/sys/net proc/sys/net
  mount -o remount,bind,rw proc/sys/net
  mount -t tmpfs -o mode=755 cgroup sys/fs/cgroup
  for controller in cpu cpuacct cpuset memory devices freezer blkio pids systemd unified; do
    mkdir sys/fs/cgroup/$controller
    case $controller in
      systemd) mount -t cgroup -o none,name=systemd cgroup sys/fs/cgroup/systemd ;;
      unified) mount -t cgroup2 cgroup sys/fs/cgroup/unified ;;
      *) mount -t cgroup -o $controller cgroup sys/fs/cgroup/$controller ;;
    esac
  done
}

mount_file_systems() {
  cd "$folder"
  mkdir -p upper work root
  mount -t overlay -o "lowerdir=$image,upperdir=upper,workdir=work" root root
  cd root
  # The kernel is shared with the real machine, so its settings are read-only.
  mount -t proc proc proc
  for path in proc/{sys,sysrq-trigger,irq,bus}; do [[ ! -e $path ]] || mount --bind -o ro $path $path; done
  mount -t sysfs -o ro sys sys
  if [[ -n $POD_SUBNET ]]; then mount_for_pods; else mount -t cgroup2 cgroup sys/fs/cgroup; fi
  mount -t tmpfs -o mode=755 run run
  mount -t tmpfs -o mode=755 dev dev
  mkdir -m 1777 run/lock dev/shm dev/pts
  for device in null zero full random urandom tty; do cp -a "/dev/$device" dev/; done
  mount -t devpts -o newinstance,ptmxmode=666 pts dev/pts
  ln -s pts/ptmx dev/ptmx
  ln -s /proc/self/fd dev/fd
  ln -s fd/0 dev/stdin
  ln -s fd/1 dev/stdout
  ln -s fd/2 dev/stderr
  while (($#)); do
    mkdir -p "./${2%/*}"
    if [[ -d $1 ]]; then mkdir -p "./$2"; elif [[ ! -e ./$2 ]]; then touch "./$2"; fi
    mount --bind -o ro "$1" "./$2"
    shift 2
  done
  mkdir -p old
  pivot_root . old
  cd /
  hash -r
  umount --lazy /old
}

add_identity() {
  echo "$name" >/etc/hostname
  # With no default route, this is how a kubelet finds its address.
  printf '127.0.0.1 localhost\n%s %s\n' "$ADDRESS" "$name" >/etc/hosts
  : >/etc/resolv.conf
  tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
  rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id
  for type in ed25519 ecdsa; do ssh-keygen -q -N '' -t $type -f /etc/ssh/ssh_host_${type}_key; done
}

# Three ways to root: to be root, sudo for the user `sudoer`, and doas for `doer`.
add_users() {
  for user in sudoer doer; do useradd --create-home --password '*' $user; done
  echo 'sudoer ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/sudoer
  echo 'permit nopass doer' >/etc/doas.conf
  echo "$AUTHORIZED_KEY" >/etc/ssh/authorized_keys
  echo 'AuthorizedKeysFile /etc/ssh/authorized_keys' >/etc/ssh/sshd_config.d/lab.conf
}

# The image holds both init systems. A host keeps one, and starts nothing that would touch the kernel.
keep_systemd() {
  rm -rf /sbin/openrc* /sbin/rc-* /bin/rc-status /etc/init.d/* /etc/rc?.d /{etc,lib}/systemd/system/*.wants
  for unit in systemd-{sysctl,binfmt,modules-load,remount-fs}.service; do
    ln -s /dev/null /etc/systemd/system/$unit
  done
  mkdir /etc/systemd/system/multi-user.target.wants
  ln -s /lib/systemd/system/{systemd-journald.service,dbus.socket,dbus.service,ssh.service} \
    /etc/systemd/system/multi-user.target.wants/
}

keep_openrc() {
  rm -rf /bin/{systemctl,journalctl,systemd*} /etc/init.d/* /etc/runlevels/*/*
  echo 'rc_sys="lxc"' >>/etc/rc.conf
  # k0s's service needs these two, and the lab has seen to both.
  for service in net cgroups; do printf '#!/sbin/openrc-run\nstart() { :; }\n' >/etc/init.d/$service; done
  printf '%s\n' '#!/sbin/openrc-run' 'command=/usr/sbin/sshd' 'pidfile=/run/sshd.pid' \
    'start_pre() { mkdir -p /run/sshd; }' >/etc/init.d/sshd
  chmod +x /etc/init.d/*
  ln -s /etc/init.d/sshd /etc/runlevels/default/
}

# A kubelet is Ready once it has a network. Pods get addresses on a bridge, which the lab has a route to.
add_pod_network() {
  mkdir -p /etc/cni/net.d
  local plugin='"type": "loopback"'
  [[ -z $POD_SUBNET ]] || plugin='"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
    "ipam": {"type": "host-local", "subnet": "'$POD_SUBNET'"}'
  echo '{"cniVersion": "0.3.1", "name": "lab", '"$plugin}" >/etc/cni/net.d/lab.conf
}

umask 022
mount_file_systems "$@"
hostname "$name"
[[ -z $POD_SUBNET ]] || mount --make-rshared /
if [[ ! -e /etc/ssh/authorized_keys ]]; then
  add_identity
  add_users
  add_pod_network
  "keep_$init"
fi

case $init in
  systemd) program=(/lib/systemd/systemd --unit=multi-user.target) ;;
  openrc) program=(/sbin/openrc-init) ;;
esac
exec setpriv --bounding-set=-sys_time,-sys_module,-sys_boot,-sys_rawio env -i container=lab "${program[@]}"

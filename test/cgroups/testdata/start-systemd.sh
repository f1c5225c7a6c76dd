#!/bin/sh
# Starts systemd in a guest as PID 1 of a namespace, with just enough units for
# a system bus, a login and a user manager.
set -e
mkdir -p /etc/systemd/system /etc/systemd/user
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo ID=guest >/etc/os-release
cat >/etc/bus.conf <<END
<busconfig>
  <type>system</type>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <policy context="default">
    <allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>
END

unit() {
	name=$1
	shift
	printf '%s\n' '[Unit]' DefaultDependencies=no "$@" >"/etc/systemd/$name"
}
unit system/default.target 'Wants=dbus.socket dbus.service login.service'
unit system/dbus.socket '[Socket]' ListenStream=/run/dbus/system_bus_socket
unit system/dbus.service Requires=dbus.socket After=dbus.socket '[Service]' Type=notify \
	'ExecStart=/usr/local/bin/dbus-daemon --config-file=/etc/bus.conf --address=systemd: --nofork'
unit system/login.service '[Service]' 'ExecStart=/bin/sleep 1d'
unit system/user@.service '[Service]' User=%i Type=notify 'Delegate=cpu memory pids' \
	RuntimeDirectory=user/%i Environment=XDG_RUNTIME_DIR=/run/user/%i 'ExecStart=/usr/local/bin/systemd --user'
unit system/delegated.service '[Service]' User=user Type=oneshot Delegate=yes StandardOutput=file:/tmp/delegated \
	'ExecStart=/usr/local/bin/jail --memory 64M -- cat /proc/self/cgroup'
unit user/default.target

container=guest setsid unshare -p -f -m --mount-proc /usr/local/bin/systemd --system --log-target=null --show-status=no >/run/systemd.log 2>&1 &
for _ in $(seq 600); do
	if pidof systemd >/run/systemd.pid && nsenter -t "$(cat /run/systemd.pid)" -p -m systemctl start dbus.service login.service; then
		exit
	fi
	sleep 0.5
done
cat /run/systemd.log
exit 1

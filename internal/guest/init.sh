#!/bin/busybox sh
# shellcheck shell=sh
# PID 1 of a guest. It sets the machine up, then answers requests on the console.
set -e
export PATH=/usr/local/bin:/bin

if [ "$1" != switched ]; then
	/bin/busybox --install -s /bin
	if [ ! -e /stay-on-initramfs ]; then
		mkdir /new
		mount -t tmpfs -o mode=755 root /new
		for entry in /*; do
			[ "$entry" = /new ] || cp -a "$entry" /new
		done
		exec switch_root /new /init switched
	fi
fi

mkdir -p /proc /sys /dev /tmp /run /var/tmp /home /root /srv /mnt /usr/bin
chmod 1777 /tmp /var/tmp
ln -s /bin/env /usr/bin/env
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t securityfs securityfs /sys/kernel/security
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up
for module in /modules/*; do insmod "$module"; done
if [ -e /has-disk ]; then
	until [ -b /dev/nvme0n1 ]; do sleep 0.1; done
	mount -t ext4 /dev/nvme0n1 /home
	mkdir -m 1777 /home/.tmp
	mount -o bind /home/.tmp /var/tmp
fi
mkdir /home/user
chown user:user /home/user

set +e
stty raw -echo
echo "@guest ready"
while read -r user script; do
	# New files each time, since what a script left running may hold the old.
	rm -f /run/out /run/err
	echo "$script" | base64 -d >/run/script
	su "$user" -c "cd; PATH=$PATH exec sh /run/script" </dev/null >/run/out 2>/run/err
	echo "@guest $?,$(base64 -w0 /run/out),$(base64 -w0 /run/err)"
done

#!/bin/sh
# Reboots the machine that runs it, and goes on afterwards. It prints the kernel before and after.
# shellcheck source=/dev/null
. rouse.sh

boot_id() {
    cat /proc/sys/kernel/random/boot_id
}

rebooted_since() {
    [ "$(boot_id)" != "$1" ]
}

# If the reboot cuts this step off, it runs again afterwards, and must then do nothing.
reboot_once() {
    rebooted_since "$1" || systemctl reboot
}

main() {
    # Having a folder pins the instance: no other machine that shares the store takes it over.
    rouse dir >/dev/null
    before=$(rouse step kernel-before -- uname -r)
    boot=$(rouse step boot-id -- boot_id)

    rouse step reboot --retries 3 -- reboot_once "$boot"
    rouse step back --every 5s --for 1h -- rebooted_since "$boot"

    after=$(rouse step kernel-after -- uname -r)
    echo "rebooted from $before into $after"
}

rouse_main main

#!/usr/bin/env bats
# What a node tells the fleet's tools: that it wants a reboot, what to do, and its metrics. And its power settings.
# shellcheck source=tests/cli/updates.bash
source "$BATS_TEST_DIRNAME/updates.bash"

SENTINEL=root/run/reboot-required
PROM=root/var/lib/prometheus/node-exporter/nvbuild.prom

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    make_driver 580.100
    make_driver 901.1
    nvbuild-release --kernel 6.12.9 --runfile 580.100.run -o older
}

with_smi() {
    [ -x "$TOP/build/tools/smi-trixie/nvidia-smi" ] || skip "needs nvidia-smi, from scripts/test-tools.sh"
    make_node "$BATS_FILE_TMPDIR"/580.100/*.tar.zst
    kernel_logs "a quiet boot"
}

update() { node update "$BATS_FILE_TMPDIR/$1"/*.tar.zst "$(sha256 "$BATS_FILE_TMPDIR/$1"/*.tar.zst)" "${@:2}"; }
running() { make_bare_node && update 580.100 && node start && holder 77 python; }
has_metrics() { local line; for line; do grep -qxF "nvbuild_$line" $PROM || same "$(cat $PROM)" "$line"; done; }

@test "a waiting update is announced at once, a repeat reports no change, and a rollback takes the announcement back" {
    running
    expect 0 update 580.100 --json
    json_is '[.changed, .waits, .signer_checked]' '[false,false,true]'
    never_said "to finish"
    snapshot >before
    expect 0 update 901.1 --json --dry-run
    json_is '[.changed, (.changes.write | length > 20)]' '[true,true]'
    same "$(snapshot)" "$(<before)"
    expect 0 update 901.1 --json
    json_is '[.changed, .waits, .from, .to]' '[true,true,"580.100","901.1"]'
    same "$(cat $SENTINEL{,.pkgs})" $'*** System restart required ***\nnvbuild-nvidia'
    expect 0 update 901.1 --json
    json_is '[.changed, .waits]' '[false,true]'
    node refresh
    same "$(label update) $(label action) $(<$SENTINEL.pkgs)" "901.1 restart nvbuild-nvidia"
    lacks "$(<root/run/nvbuild/labels)" update action
    node rollback
    no_output find root/run -name 'reboot-required*'
    node refresh
    same "$(label update)|$(label rolled-back)" "|true"
    node rollback --undo
    [ -e $SENTINEL ]
    configure health=off reboot_required=no
    node refresh
    [ ! -e $SENTINEL ]
    same "$(label update)" 901.1
    configure health=off
    node refresh
    [ -e $SENTINEL ]
    rm -r root/proc/77
    node start
    no_output find root/run -name 'reboot-required*'
    node rollback
    [ -e $SENTINEL ]
    mkdir -p ${PROM%/*}
    node refresh
    node uninstall
    [ ! -e $SENTINEL ]
    no_output ls ${PROM%/*}
}

@test "another package's request for a reboot stays, whether it came before ours or after, with a name or without" {
    running
    update 901.1
    node rollback
    printf 'theirs' | tee $SENTINEL >$SENTINEL.pkgs
    node rollback --undo
    same "$(<$SENTINEL) $(xargs <$SENTINEL.pkgs)" "theirs theirs nvbuild-nvidia"
    node rollback
    same "$(<$SENTINEL) $(<$SENTINEL.pkgs)" "theirs theirs"
    rm $SENTINEL.pkgs
    node rollback --undo
    node rollback
    rm $SENTINEL
    node rollback --undo
    touch $SENTINEL
    node rollback
    rm $SENTINEL
    node rollback --undo
    echo libc6 >>$SENTINEL.pkgs
    node rollback
    [ -e $SENTINEL ]
    same "$(<$SENTINEL.pkgs)" libc6
}

@test "a new kernel is announced only with its modules, and not again if a reboot does not lead to it" {
    local older=6.12.9+deb13-$ARCH
    make_bare_node
    mv "root/usr/lib/modules/$KERNEL" newer
    has_kernel "$older"
    echo "$older" >root/proc/sys/kernel/osrelease
    update older
    node start
    mv newer "root/usr/lib/modules/$KERNEL"
    node refresh
    [ ! -e $SENTINEL ]
    update 580.100
    [ -e $SENTINEL ]
    expect 0 node status --json
    json_is '[.action, .update_waits]' '["reboot",true]'
    reboot && rm $SENTINEL*
    node start
    node refresh
    [ ! -e $SENTINEL ]
    expect 0 node status --json
    json_is '[.action, .update_waits, .next_boot.doubt != null]' '["none",false,true]'
}

# shellcheck disable=SC2016 # the rows are run later
@test "status gives the one action that cures all faults, and the condition is true only for a ready node" {
    local row is_ready
    with_smi
    gpus 2 "$A100"
    node start
    mv root fresh
    xid() { kernel_logs "NVRM: Xid (PCI:0000:01:00): $*"; }
    for row in 'none|' 'none|xid 31' 'restart|rm root/dev/nvidia0' 'reset|fault row-pending' 'reset|fault memory-errors 2' \
        'reset|fault reset-required' 'reset|xid 48; xid "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"' \
        'reboot|xid "154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"' 'reboot|xid 79' 'reboot|fault lost' \
        'reboot|fault row-pending; xid 119' 'service|fault row-failure; xid 64' 'service|fault bad-inforom' \
        'service|rm root/usr/bin/nvidia-smi' 'service|configure gpus=8'; do
        rm -rf root
        cp -a fresh root
        eval "${row#*|}"
        run node status --json
        same "$(jq -r .action <<<"$output")|${row#*|}" "$row"
        is_ready=$((status == 0))
        expect $is_ready node "$(jq -r '.rules[0].args[0]' root/usr/lib/nvbuild/node-ready-condition.json)"
    done
}

@test "the timer's metrics follow the node, also while its driver is down or its settings are wrong" {
    needs_tool promtool
    with_smi
    gpus 2 "$T4"
    node start
    [ ! -e root/var/lib/prometheus ]
    mkdir -p ${PROM%/*}
    kernel_logs "NVRM: Xid (PCI:0000:01:00): 31, a" "NVRM: Xid (PCI:0000:01:00): 31, b" $'NVRM: Xid (PCI:\\"\xff): 13, c'
    node refresh --if-started
    promtool check metrics <$PROM
    has_metrics 'state{state="ready"} 1' 'action{action="none"} 1' 'gpus_on_bus 2' 'gpus_served 2' 'update_waiting 0' 'kernel_held 0' \
        'xids{address="0000:01:00",kind="Xid",code="31"} 2' 'xids{address="\\\"?",kind="Xid",code="13"} 1' \
        "loaded_info{version=\"580.100\",flavor=\"open\",build_id=\"$(node status --json | jq -r .build_id)\",kernel=\"$KERNEL\"} 1" \
        "signer_info{sha256=\"$(sha256 root/usr/share/nvbuild/signing-cert.der)\"} 1" \
        "branch_end_of_life_seconds{branch=\"580\"} $(date -ud 2028-07-01 +%s)"
    [ $(($(date +%s) - $(awk '$1 == "nvbuild_start_time_seconds" { print $2 }' $PROM))) -lt 300 ]
    same "$(node metrics | grep -v ^nvbuild_check_time)" "$(grep -v ^nvbuild_check_time $PROM)"
    reboot
    echo 129 >root/fail-insmod
    run ! node start
    rm $PROM
    expect 0 node refresh --if-started
    has_metrics 'state{state="down"} 1' 'gpus_on_bus 2' 'gpus_served 0' 'findings{check="driver",state="down"} 1'
    same "$(label state)" down
    rm root/fail-insmod
    node start
    configure metrics=/Text/Files gpus=many
    expect 6 node refresh --if-started
    [ ! -e $PROM ]
    contains "$(<root/Text/Files/nvbuild.prom)" 'findings{check="installation",state="down"} 1' 'action{action="service"} 1'
    configure metrics=no
    node refresh
    no_output ls root/Text/Files
    configure metrics=relative
    expect 6 node refresh
    said "a directory's absolute path"
}

# shellcheck disable=SC2013 # each line is one word
@test "node_exporter serves the file, each alert fires in a rule test, and the dashboard asks only for real metrics" {
    local port name
    needs_tool promtool && needs_tool prometheus-node-exporter
    with_smi
    mkdir -p ${PROM%/*}
    gpus 2 "$GB200"
    simulate fabric-is-up
    kernel_logs "NVRM: Xid (PCI:0000:01:00): 31, a"
    printf '%s\n' 6.13.0 why cure | install -D /dev/stdin root/var/lib/nvbuild/kernel-held
    node start
    has_metrics 'fabric_ready 1'
    cp $PROM ready.prom
    reboot
    echo 129 >root/fail-insmod
    run ! node start
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    prometheus-node-exporter --web.listen-address "127.0.0.1:$port" --collector.disable-defaults --collector.textfile \
        --collector.textfile.directory ${PROM%/*} >exporter.log 2>&1 3>&- &
    echo $! >>started
    eventually curl -sfo served "127.0.0.1:$port/metrics"
    contains "$(<served)" "node_textfile_scrape_error 0" 'nvbuild_state{state="down"} 1' "nvbuild_fabric_ready 0"
    cp "$TOP"/fleet/monitoring/alerts.yaml "$TOP"/tests/fixtures/alerts-test.yaml .
    {
        printf '%s\n' "  - interval: 5m" "    input_series:"
        sed -n "s/^\(nvbuild_.*\) \([0-9.e+]*\)\$/      - {series: '\1', values: $(printf '\\2 %.0s' 1 2 3 4)}/p" served
        printf '%s\n' "    promql_expr_test:" "      - expr: count by (alertname) (ALERTS{alertstate=\"firing\"})" "        eval_time: 10m" \
            "        exp_samples: [{labels: '{alertname=\"NvbuildDriverDown\"}', value: 1}]"
    } >>alerts-test.yaml
    expect 0 promtool test rules alerts-test.yaml
    for name in $(grep -oP 'alert: \K.*' alerts.yaml); do contains "$(<alerts-test.yaml)" "\"$name\""; done
    jq '{groups: [{name: "panels", rules: [.panels[] | {record: "panel\(.id)", expr: .targets[0].expr}]}]}' \
        "$TOP/fleet/monitoring/dashboard.json" >panels.json
    expect 0 promtool check rules --lint-fatal alerts.yaml panels.json
    for name in $(grep -ohE 'nvbuild_[a-z_]+' alerts.yaml panels.json | sort -u); do
        contains "$(cat served ready.prom)" "# TYPE $name "
    done
    for name in $(sed -n 's/^# TYPE nvbuild_\([a-z_]*\) .*/\1/p' ready.prom); do contains "$(<"$TOP/docs/fleet.md")" "\`$name\`"; done
}

@test "nvidia-smi sets power limits and clocks, and one that does not take is reported" {
    export SMI
    with_smi
    gpu "$T4"
    gpu "$H100"
    simulate no-fabric
    mv root fresh
    for SMI in bookworm trixie experimental; do
        rm -rf root
        cp -a fresh root
        configure power_limit=60 power_limit.10de:2330=500 clocks=1207
        node start
        same "$(grep -h . root/smi/0000:0[12]:00.0/{milliwatts,megahertz} | xargs)" "60000 500000 1200 1200"
        expect 0 node doctor
        fault fixed-power
        configure power_limit=60 power_limit.10de:2330=600
        expect 0 node refresh
        said "power_limit asks for 600 W, and the GPU at 0000:02:00.0 has 500.00 W; nvidia-smi said: Changing power management limit is not supported"
        expect 1 node doctor --json
        json_is '[.findings[].check]' '["power"]'
    done
    configure power_limit.1eb8=900 clocks.1eb8=3000
    expect 0 node start
    said "has 60.00 W; nvidia-smi said: Provided power limit 900.00 W is not a valid" "asks for 3000 MHz, and the GPU at 0000:01:00.0 has 1590 MHz"
    configure power_limit.1eb8=50 clocks.1eb8=900
    node refresh
    echo 600 >root/smi/0000:01:00.0/megahertz
    expect 0 node doctor
    rm root/smi/0000:01:00.0/milliwatts
    expect 0 node refresh
    said "has 70.00 W"
    node start
    expect 0 node doctor
    configure power_limit=60W
    expect 6 node start
    said "whole watts"
}

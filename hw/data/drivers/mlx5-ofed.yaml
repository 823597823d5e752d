# What NVIDIA's own mlx5 driver (MLNX_OFED 24.10) shows beyond the kernel's.
base: mlx5
files:
  # Empty until a class is set.
  tc/1/traffic_class: {text: "", mode: "0644"}
  ttl/1/ttl: &zero {text: "0\n", mode: "0644"}
  mr_cache/rel_imm: *zero
  mr_cache/rel_timeout: {text: "300\n", mode: "0644"}
  mr_cache/{2..22}/cur: "0\n"
  mr_cache/{2..22}/{limit,miss,size}: *zero
pci:
  files:
    roce_enable: {text: "1\n", mode: "0644"}
    "{mlx5_num_vfs,real_miss}": {text: "0\n", mode: "0600"}
    sriov/groups: {directory: true}
    commands_cache/{528,1040,8208,131088,262160}/{miss,total_commands}: *zero
    commands_cache/528/free: "512\n"
    commands_cache/528/num_ent: {text: "512\n", mode: "0644"}
    commands_cache/1040/free: "32\n"
    commands_cache/1040/num_ent: {text: "32\n", mode: "0644"}
    commands_cache/8208/free: "16\n"
    commands_cache/8208/num_ent: {text: "16\n", mode: "0644"}
    commands_cache/131088/free: "8\n"
    commands_cache/131088/num_ent: {text: "8\n", mode: "0644"}
    commands_cache/262160/free: "2\n"
    commands_cache/262160/num_ent: {text: "2\n", mode: "0644"}
infiniband:
  files: {has_smi: "1\n"}
ethernet:
  files: {has_smi: "0\n"}
  netdev_files:
    ecn/roce_{np,rp}/enable/{0..7}: &one {text: "1\n", mode: "0644"}
    ecn/roce_np/cnp_802p_prio: {text: "6\n", mode: "0644"}
    ecn/roce_np/cnp_dscp: {text: "48\n", mode: "0644"}
    ecn/roce_np/min_time_between_cnps: &four {text: "4\n", mode: "0644"}
    ecn/roce_rp/{clamp_tgt_rate,rate_to_set_on_first_cnp,rpg_max_rate}: *zero
    ecn/roce_rp/{clamp_tgt_rate_after_time_inc,dce_tcp_rtt,rpg_min_rate,rpg_threshold}: *one
    ecn/roce_rp/dce_tcp_g: {text: "1019\n", mode: "0644"}
    ecn/roce_rp/initial_alpha_value: {text: "1023\n", mode: "0644"}
    ecn/roce_rp/rate_reduce_monitor_period: *four
    ecn/roce_rp/rpg_ai_rate: {text: "5\n", mode: "0644"}
    ecn/roce_rp/rpg_byte_reset: {text: "32767\n", mode: "0644"}
    ecn/roce_rp/rpg_gd: {text: "11\n", mode: "0644"}
    ecn/roce_rp/rpg_{hai_rate,min_dec_fac}: {text: "50\n", mode: "0644"}
    ecn/roce_rp/rpg_time_reset: {text: "300\n", mode: "0644"}
    qos/tc_num: *zero
    qos/maxrate: {text: "0 0 0 0 0 0 0 0 \n", mode: "0644"}
    settings/hfunc: {text: "Operational hfunc: toeplitz\nSupported hfuncs: xor toeplitz\n", mode: "0644"}
    settings/pfc_stall_prevention: {text: "default\n", mode: "0644"}
    debug/lro_timeout: {text: "Actual timeout: 32\nSupported timeout: 8 16 32 1024\n", mode: "0644"}
    compat/devlink/mode: {text: "legacy\n", mode: "0644"}
    compat/devlink/steering_mode: {text: "dmfs\n", mode: "0644"}
    compat/devlink/lag_port_select_mode: {text: "hash\n", mode: "0644"}
variants:
  vf:
    pci:
      files: {mlx5_num_vfs: null, sriov: null}
    infiniband:
      files: {has_smi: "0\n"}
    ethernet:
      netdev_files: {ecn: null}

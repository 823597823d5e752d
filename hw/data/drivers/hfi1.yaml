# What the hfi1 driver shows of any Omni-Path adapter.
base: ib-core
driver: hfi1
name: hfi1_%d
verbs_abi: 2
driver_node: true
oui: 0x001175
node_desc: localhost
hw_counters: hfi1-device
pci: {vendor: 0x8086, subsystem_vendor: 0x8086, class: 0x020800, driver: hfi1}
files:
  boardversion: "ChipABI 3.0, ChipRev 7.17, SW Compat 3\n"
  serial: "0x00790311\n"
  nctxts: "16\n"
  nfreectxts: "16\n"
  tempsense: "52.25 0.00 105.00 105.00 0 0 0\n"
  # The driver refuses a reset unless a diagnostic client is open.
  chip_reset: {mode: "0200", write_errno: EINVAL}
  sdma{0..15}/cpu_list: {text: "empty\n", mode: "0644"}
  sdma{0,1}/vl: "0\n"
  sdma{2,3}/vl: "1\n"
  sdma{4,5}/vl: "2\n"
  sdma{6,7}/vl: "3\n"
  sdma{8,9}/vl: "4\n"
  sdma{10,11}/vl: "5\n"
  sdma{12,13}/vl: "6\n"
  sdma{14,15}/vl: "7\n"
ethernet: null
infiniband:
  rate: 4X EDR
  cap_mask: 0x00410020
  max_datagram_mtu: 10236
  gid_table: 5
  pkey_table: 16
  pkeys: [0x8001, 0x7fff, 0xffff]
  # Its performance agent leaves the unicast counts at 0.
  counters: [pma-full, {"unicast_{xmit,rcv}_packets": {counts: []}}]
  hw_counters: hfi1-port
  files:
    CCMgtA/cc_prescan: {text: "off\n", mode: "0600"}
    CCMgtA/cc_{setting,table}_bin: {errno: EINVAL}
    vl2mtu/{0..7}: "10240\n"
    vl2mtu/{8..14}: "0\n"
    vl2mtu/15: "2048\n"
    sc2vl/{0,8..14,16..31}: "0\n"
    sl2sc/0: "0\n"
    "{sc2vl,sl2sc}/1": "1\n"
    "{sc2vl,sl2sc}/2": "2\n"
    "{sc2vl,sl2sc}/3": "3\n"
    "{sc2vl,sl2sc}/4": "4\n"
    "{sc2vl,sl2sc}/5": "5\n"
    "{sc2vl,sl2sc}/6": "6\n"
    "{sc2vl,sl2sc}/7": "7\n"
    sl2sc/8: "8\n"
    sl2sc/9: "9\n"
    sl2sc/10: "10\n"
    sl2sc/11: "11\n"
    sl2sc/12: "12\n"
    sl2sc/13: "13\n"
    sl2sc/14: "14\n"
    "{sc2vl,sl2sc}/15": "15\n"
    sl2sc/16: "16\n"
    sl2sc/17: "17\n"
    sl2sc/18: "18\n"
    sl2sc/19: "19\n"
    sl2sc/20: "20\n"
    sl2sc/21: "21\n"
    sl2sc/22: "22\n"
    sl2sc/23: "23\n"
    sl2sc/24: "24\n"
    sl2sc/25: "25\n"
    sl2sc/26: "26\n"
    sl2sc/27: "27\n"
    sl2sc/28: "28\n"
    sl2sc/29: "29\n"
    sl2sc/30: "30\n"
    sl2sc/31: "31\n"

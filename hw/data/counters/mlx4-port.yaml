# mlx4's hw_counters on a port.
- ib-stats
- rq_num_{lae,mce,udsdprd,ucsdprd}: false
  num_{cqovf,eqovf,baddb}: false
  rq_num_dup: {bits: 32}
  sq_num_to: {bits: 32, counts: ack_timeouts}

# mlx5's hw_counters on an InfiniBand port.
- mlx5-vf
- rx_icrc_encapsulated: 0

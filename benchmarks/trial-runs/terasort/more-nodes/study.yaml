# What this study ran, where, and under what.
format: 1
playbook:
  format: 1
  workload: terasort
  corpus:
    path: []
  job:
    maps: 12
    input_bytes: 240000000
    reduces: 4
    slowstart: 0.05
  hadoop: {}
  vary: {}
  nodes: [4]
  fit_to_inventory: false
  repetitions: 3
  keep_index: false
  forecast:
    nodes: [1, 2, 4, 8, 16, 32, 100, 1000, 10000]
inventory:
  format: 1
  kind: docker
  containers_per_node: 1
  container_memory: 536870912
  fast_jvm_start: true
  workers: 4
conditions:
  isolation: quota
  cores: 0.4
  containers_per_node: 1
  cpu_mflops: [4314.0, 3847.0, 3738.0, 4463.0]
  slowstart: 0.05
  input_bytes: 240000000
  input_digest: 2400000 rows in 12
  versions:
    hadoop: 3.5.0
    java: '17'
  jvm_options:
  - -XX:+UseSerialGC
  - -XX:TieredStopAtLevel=1
configs:
  base:
    slowstart: 0.05
    input_bytes: 240000000
    input_digest: 2400000 rows in 12

# What this study ran, where, and under what.
format: 1
playbook:
  format: 1
  workload: wordcount
  corpus:
    path: []
    size: 50331648
  job:
    maps: 12
    reduces: 2
    slowstart: 0.05
  hadoop: {}
  vary: {}
  nodes: [1, 2]
  fit_to_inventory: false
  repetitions: 2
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
  cpu_mflops: [4044.0, 4027.0]
  slowstart: 0.05
  input_bytes: 8469377
  input_digest: bbed02743cc1
  versions:
    hadoop: 3.5.0
    java: '17'
  jvm_options:
  - -XX:+UseSerialGC
  - -XX:TieredStopAtLevel=1
configs:
  base:
    slowstart: 0.05
    input_bytes: 8469377
    input_digest: bbed02743cc1

# What this study ran, where, and under what.
format: 1
playbook:
  format: 1
  workload: wordcount
  corpus:
    path: []
    size: 50331648
    files: 12
  job:
    maps: 24
    reduces: 2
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
  cpu_mflops: [4371.0, 3847.0, 3739.0, 4445.0]
  slowstart: 0.05
  input_bytes: 16938754
  input_digest: ad988e7414fa
  versions:
    hadoop: 3.5.0
    java: '17'
  jvm_options:
  - -XX:+UseSerialGC
  - -XX:TieredStopAtLevel=1
configs:
  base:
    slowstart: 0.05
    input_bytes: 16938754
    input_digest: ad988e7414fa

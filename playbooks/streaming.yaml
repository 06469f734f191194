# What to run: a job of your own, as commands for Hadoop Streaming. This one counts words.
format: 1
workload: streaming

program:
  mapper: python3 streaming_map.py
  reducer: python3 streaming_reduce.py
  files: [modules/streaming_map.py, modules/streaming_reduce.py]

# For a jar, put this in place of the above:
# workload: jar
# program:
#   jar: target/my-job.jar
#   arguments: com.example.MyJob $input $output

corpus:
  # Name your own files here, and take `size` out. Without a path, they are a sample of web pages.
  # path: data/
  size: 24m

job:
  maps: 8               # so many input files; too few are repeated. Leave it out to read each once
  reduces: 2

# Three sizes or more let the forecast be checked.
nodes: [1, 2, 4]
repetitions: 2

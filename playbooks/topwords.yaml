# What to run: the experiment of MapReduce Online. When do the commonest words stop changing?
format: 1
workload: online

online:
  job: modules/count_words.py
  then: modules/top_words.py
  snapshots: [5%, 10%, 20%, 30%, 40%, 60%, 80%]
  # checkpoints: 1m     # also count what running maps have done, in pieces of this size
  # stop_below: 0       # stop once two snapshots in a row have changed no more than this

corpus:
  # Without a path, the sample's pages are dealt to the files at random.
  # path: my-texts/
  size: 48m

job:
  maps: 20
  reduces: 1
  slowstart: 1

nodes: [2]
repetitions: 1

forecast:
  nodes: [1, 2, 4, 10, 20, 60]

"""What stragglers will add to the run with a seed, so that a few runs can hold a fair share."""

import numpy as np

from mrscale_sim.applications.mapreduce.work import reduce_weights, shares
from mrscale_sim.cluster.faults import will_straggle
from mrscale_sim.spec import JobSpec
from mrscale_sim.trace import MAP, REDUCE


def likely_straggling_s(job: JobSpec, seed: int) -> float:
    """From the largest straggler of each kind. It is only good enough to rank seeds."""
    if not job.straggler_rate or job.stages:
        return 0.0
    usual_s = 0.0
    if (slow := will_straggle(job, seed, MAP, job.maps)).any():
        share = shares(sorted(job.map_weights, reverse=True), job.maps)[slow].max()
        usual_s += job.map_fixed_s + job.map_s_per_byte * job.input_bytes * share
    if (slow := will_straggle(job, seed, REDUCE, job.reduces)).any():
        # The smallest reducers end their shuffles first.
        share = np.sort(shares(reduce_weights(job), job.reduces, job.largest_key_share))[slow].max()
        shuffle_bytes = job.input_bytes * job.shuffle_ratio
        usual_s += job.reduce_fixed_s + job.reduce_s_per_byte * shuffle_bytes * share
    return usual_s if job.speculation else (job.straggler_slowdown - 1) * usual_s

"""What a reader must know before trusting a forecast, in plain sentences."""

from collections.abc import Iterator

from mrscale.files.text import format_cores
from mrscale.forecast.assumptions import assumptions
from mrscale.profile import keys
from mrscale.profile.evidence import Calibration
from mrscale.profile.parameters import Parameters
from mrscale.profile.schema import Profile
from mrscale_sim.applications.mapreduce.merge import merge_share

# From this factor on, the cost of a byte is extrapolated further than the runs could show.
_INPUT_GROWTH_TO_MENTION = 4


def caveats(profile: Profile, *, quick: bool) -> list[str]:
    job, measured = profile.job, profile.calibration
    sentences = [*(_about_the_runs(measured) if measured else ()), assumptions(profile)]
    sentences += _about_the_shuffle(profile)
    if measured is None:
        return [*sentences, "This profile was not calibrated, so no measurement supports it."]
    if (growth := job.input_bytes / measured.largest_input_bytes) >= _INPUT_GROWTH_TO_MENTION:
        sentences.append(
            f"The input is {growth:,.0f} times the measured input, and the forecast assumes that "
            "each byte costs the same. Small tasks overstate the cost of a byte, because their "
            "JVMs are still warming up. Measure a larger input before you rely on this forecast."
        )
    if not quick:
        sentences.append(
            "9 runs in 10 should take between low_s and high_s. This range covers the noise "
            "between runs, the uncertainty of the fit and the simulator's own error. It does not "
            "cover a limit that none of your runs reached. beyond_data says how many times larger "
            "a row's cluster or input are than what you measured."
        )
    return sentences


def _about_the_shuffle(profile: Profile) -> Iterator[str]:
    job = profile.job
    was_pipelined = profile.origins.get(keys.MAP_MERGE_SHARE) == "measured"
    if job.shuffle == "pull" and was_pipelined:
        yield (
            "The runs had the pipelined shuffle, so the tasks' costs lack the merges of Hadoop's "
            "own shuffle. This forecast may be too short. Measure the job with job.shuffle: pull."
        )
    elif job.shuffle == "pipelined" and job.reduces and not was_pipelined:
        saved_pct = 100 * merge_share(Parameters.of(profile).on(2).job)
        growth = f" With a weaker combiner, the shuffle grows up to {job.spill_ratio:.2g} times."
        yield (
            "The pipelined shuffle was not measured for this job. It is assumed to save "
            f"{saved_pct:.0f} % of a map's work on its bytes, and "
            f"{100 * job.reduce_sort_share:.0f} % of a reducer's.{growth * (job.spill_ratio > 1)}"
        )
    if job.shuffle == "pipelined" and job.checkpoints:
        yield "job.checkpoints is only simulated. On real Hadoop, a failed map starts again."


def _about_the_runs(measured: Calibration) -> Iterator[str]:
    if measured.isolation == "shared":
        yield (
            f"The measured workers shared one machine and competed for its {measured.cores:g} "
            "cores. The forecast gives each worker its own machine, so it can be faster than the "
            "measured run of the same size. Runs on one machine show nothing about a cluster's "
            "network or disks."
        )
    if measured.isolation == "quota":
        yield (
            "The measured workers were containers on one machine, with "
            f"{format_cores(measured.cores)} each. They show how the job spreads over nodes, but "
            "they have no real network and no separate disks."
        )
    if measured.isolation == "capped":
        yield (
            "The runs were made on an existing cluster. A limit on the job's running tasks "
            "imitated each number of nodes. The tasks still used all of the cluster's disks and "
            "links, and may have competed with other jobs."
        )
    if measured.evidence == "times":
        yield (
            "The phases, the bottleneck and the effect of other links or disks are guesses, "
            "because a table of times shows no tasks and no shuffle. Time spent on the network "
            "and the disks is counted as task time or as start-up. To measure these, calibrate on "
            "the job's history."
        )

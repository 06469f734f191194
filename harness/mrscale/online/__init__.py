"""Results while a job or a stream still runs, after MapReduce Online."""

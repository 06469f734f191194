import java.io.IOException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.NLineInputFormat;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.security.UserGroupInformation;

/** Submits jobs that only sleep. Each is QUEUE:SUBMIT_S:MAPS:SLEEP_S[:REDUCES[:USER]]. */
public class SleepJobs {
    public static class Sleep extends Mapper<LongWritable, Text, Text, Text> {
        @Override
        protected void map(LongWritable offset, Text seconds, Context context)
                throws InterruptedException {
            Thread.sleep(1000 * Long.parseLong(seconds.toString()));
        }
    }

    public static class SleepAfterShuffle extends Reducer<Text, Text, Text, Text> {
        @Override
        public void run(Context context) throws InterruptedException {
            Thread.sleep(1000 * context.getConfiguration().getLong("sleep.seconds", 0));
        }
    }

    public static void main(String[] arguments) throws Exception {
        List<Job> jobs = new ArrayList<>();
        long firstMs = 0;
        for (String argument : arguments) {
            String[] parts = argument.split(":");
            Path input = new Path("/sleep/" + jobs.size());
            try (var file = FileSystem.get(new Configuration()).create(input)) {
                file.writeBytes((parts[3] + "\n").repeat(Integer.parseInt(parts[2])));
            }
            var user = parts.length > 5
                    ? UserGroupInformation.createRemoteUser(parts[5])
                    : UserGroupInformation.getCurrentUser();
            Job job = user.doAs((PrivilegedExceptionAction<Job>) () -> sleepJob(parts, input));
            long dueMs = firstMs + 1000 * Long.parseLong(parts[1]);
            Thread.sleep(Math.max(0, dueMs - System.currentTimeMillis()));
            job.submit();
            firstMs = jobs.isEmpty() ? System.currentTimeMillis() : firstMs;
            jobs.add(job);
        }
        for (Job job : jobs) {
            if (!job.waitForCompletion(false)) {
                throw new IOException(job.getJobID() + " has failed");
            }
        }
    }

    private static Job sleepJob(String[] parts, Path input) throws IOException {
        Configuration conf = new Configuration();
        conf.set("mapreduce.job.queuename", parts[0]);
        conf.set("sleep.seconds", parts[3]);
        conf.setInt("mapreduce.client.completion.pollinterval", 500);
        Job job = Job.getInstance(conf, "sleep");
        job.setJarByClass(SleepJobs.class);
        job.setMapperClass(Sleep.class);
        job.setReducerClass(SleepAfterShuffle.class);
        job.setNumReduceTasks(parts.length > 4 ? Integer.parseInt(parts[4]) : 0);
        job.setInputFormatClass(NLineInputFormat.class);
        job.setOutputFormatClass(NullOutputFormat.class);
        NLineInputFormat.addInputPath(job, input);
        return job;
    }
}

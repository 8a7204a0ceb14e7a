package jitscope;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.profile.ExternalProfiler;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.BenchmarkResultMetaData;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.TextResult;

/**
 * Prints the findings and the hot assembly of each fork's measured iterations. Put this file among
 * the benchmarks, and run them with {@code -prof jitscope.JitscopeProfiler}.
 */
public final class JitscopeProfiler implements ExternalProfiler {
    private File recording;
    private long startMillis;

    @Override
    public String getDescription() {
        return "jitscope: the JIT's costly decisions, and the hot assembly";
    }

    @Override
    public Collection<String> addJVMInvokeOptions(BenchmarkParams params) {
        // JMH asks once for all the forks of a benchmark.
        recording = new File(params.id().replaceAll("[^\\w.-]", "_") + ".jitscope");
        return Arrays.asList("jitscope", "record", "-q", "-F", "4000", "-o", recording.getPath(), "--");
    }

    @Override
    public Collection<String> addJVMOptions(BenchmarkParams params) {
        return Collections.emptyList();
    }

    @Override
    public void beforeTrial(BenchmarkParams params) {
        startMillis = System.currentTimeMillis();
    }

    @Override
    public Collection<? extends Result<?>> afterTrial(
            BenchmarkResult result, long pid, File output, File errors) {
        BenchmarkResultMetaData times = result.getMetadata();
        String range = String.format(Locale.ROOT, "%dms-%dms",
                times.getMeasurementTime() - startMillis, times.getStopTime() - startMillis);
        String text = view("explain", range) + "\n" + view("annotate", range);
        return Collections.singleton(new TextResult(text, "jitscope"));
    }

    private String view(String command, String range) {
        List<String> words = Arrays.asList("jitscope", command, recording.getPath(), "--time", range);
        try {
            File text = File.createTempFile("jitscope", ".txt");
            try {
                new ProcessBuilder(words).redirectErrorStream(true).redirectOutput(text).start().waitFor();
                return new String(Files.readAllBytes(text.toPath()), StandardCharsets.UTF_8);
            } finally {
                Files.delete(text.toPath());
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
            return "";
        }
    }

    @Override
    public boolean allowPrintOut() {
        return true;
    }

    @Override
    public boolean allowPrintErr() {
        return true;
    }
}

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Work that is measured in CPU time, so that its shares hold on a busy machine. */
public final class Work {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    public static volatile long sink;

    /** The thread's CPU time, in microseconds. */
    public static long now() {
        return THREADS.getCurrentThreadCpuTime() / 1000;
    }

    public static long spin(long value, int rounds) {
        for (int i = 0; i < rounds; i++) {
            value = value * value + i;
        }
        return value;
    }
}

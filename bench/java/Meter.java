import java.util.Arrays;

/**
 * usage: Meter DEPTH MILLISECONDS
 *
 * <p>Spins under DEPTH calls, reading the clock, as meter.c does. Any gap between two readings is an
 * interruption. It prints how many there were, and the median one in microseconds.
 */
public final class Meter {
    private static final long SHORTEST_GAP = 1500;
    private static final long[] gaps = new long[1 << 20];
    private static int count;

    static void spin(long duration) {
        for (long last = System.nanoTime(), end = last + duration; last < end; ) {
            long time = System.nanoTime();
            if (time - last > SHORTEST_GAP && count < gaps.length) {
                gaps[count++] = time - last;
            }
            last = time;
        }
    }

    static void descend(int depth, long duration) {
        if (depth > 1) {
            descend(depth - 1, duration);
        } else {
            spin(duration);
        }
    }

    public static void main(String[] arguments) {
        int depth = Integer.parseInt(arguments[0]);
        for (int warming = 0; warming < 20_000; warming++) {
            descend(depth, 20_000);
        }
        count = 0;
        descend(depth, Long.parseLong(arguments[1]) * 1_000_000);
        Arrays.sort(gaps, 0, count);
        System.out.println(count + " " + gaps[count / 2] / 1e3);
    }
}

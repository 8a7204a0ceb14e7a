// usage: Allocates MEGABYTES [MEGABYTES_A_SECOND]. For each line of its input it allocates that
// much, 75% as arrays in `arrays` and 25% as small objects in `objects`, and prints the JVM's own
// count of the bytes.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;

public class Allocates {
    static class Small {
        long a, b, c, d;
    }

    static volatile Object sink;
    static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

    static long allocated() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void arrays(int length) {
        sink = new long[length];
    }

    static void objects() {
        for (int i = 0; i < 10; i++) sink = new Small();
    }

    static long sizeOfObjects() {
        objects();
        long start = allocated(), empty = allocated() - start;
        start = allocated();
        objects();
        return allocated() - start - empty;
    }

    // A regular loop, such as resonates with allocation buffers of one size.
    static void work(long bytes, long size, double rate) {
        long start = System.nanoTime();
        for (long done = 0; done < bytes; ) {
            for (int i = 0; i < 500; i++, done += 4 * size) {
                arrays((int) (3 * size - 16) / 8);
                objects();
            }
            while (System.nanoTime() - start < done / rate * 1e3) continue;
        }
    }

    public static void main(String[] arguments) throws Exception {
        long bytes = Long.parseLong(arguments[0]) * 1000000, size = sizeOfObjects();
        double rate = arguments.length > 1 ? Double.parseDouble(arguments[1]) : 1e9;
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            long before = allocated();
            work(bytes, size, rate);
            System.out.println(allocated() - before);
        }
    }
}

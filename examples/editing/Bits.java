/** The worked example of docs/editing.md. It prints its speed and a checksum. */
public class Bits {
    /** Spreads the low 32 bits of x over the even bits, as a Morton code does. */
    static long spread(long x) {
        x &= 0xffffffffL;
        x = (x | x << 16) & 0x0000ffff0000ffffL;
        x = (x | x << 8) & 0x00ff00ff00ff00ffL;
        x = (x | x << 4) & 0x0f0f0f0f0f0f0f0fL;
        x = (x | x << 2) & 0x3333333333333333L;
        return (x | x << 1) & 0x5555555555555555L;
    }

    static long chain(long x, int count) {
        for (int i = 0; i < count; i++) x = (spread(x) >>> 7) + i;
        return x;
    }

    public static void main(String[] arguments) {
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        while (true) {
            long start = clock.getCurrentThreadCpuTime(), checksum = chain(1, 100_000_000);
            double each = (clock.getCurrentThreadCpuTime() - start) / 1e8;
            System.out.printf("%.2f ns for each, checksum %x%n", each, checksum);
        }
    }
}

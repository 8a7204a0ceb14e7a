/** Gives the second overload three times the CPU time of the first. */
public class Overloads {
    static long sum;

    static void spin(int milliseconds) {
        var clock = java.lang.management.ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + milliseconds * 1_000_000L;
        while (clock.getCurrentThreadCpuTime() < end)
            for (int i = 0; i < 200_000; i++) sum = sum * 31 + i;
    }

    static void scale(int[] lengths) {
        spin(lengths[0]);
    }

    static void scale(String length) {
        spin(Integer.parseInt(length));
    }

    public static void main(String[] arguments) {
        spin(1);
        scale(new int[] {100});
        scale("300");
    }
}

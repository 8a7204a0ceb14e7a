/**
 * ints() calls only work(int), and longs() only work(long). It prints its pid halfway, and then
 * reads a byte.
 */
public final class Overloads {
    static long sink;

    static void work(int value) {
        for (int i = 0; i < 2000; i++) {
            value = value * value + i;
        }
        sink += value;
    }

    static void work(long value) {
        for (int i = 0; i < 2000; i++) {
            value = value * value + i;
        }
        sink += value;
    }

    static void ints() {
        work((int) sink);
    }

    static void longs() {
        work(sink);
    }

    static void run() {
        for (int i = 0; i < 8000; i++) {
            ints();
            longs();
        }
    }

    public static void main(String[] arguments) throws Exception {
        run();
        run();
        System.out.println(ProcessHandle.current().pid());
        System.in.read();
        run();
        System.out.println(Long.toString(sink).repeat(1000).replace('1', '2').hashCode());
    }
}

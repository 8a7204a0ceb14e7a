// For each line of its input it does a fixed amount of work, and prints the nanoseconds that took.
// The work is tuned at the start to allocate 1 GB a second for two seconds.
import java.io.BufferedReader;
import java.io.InputStreamReader;

public class Garbage {
    static final int OBJECTS = 2000000, BYTES = 1000;
    static volatile Object sink;

    static long work(int objects, int steps) {
        long start = System.nanoTime(), x = start;
        for (int i = 0; i < objects; i++) {
            for (int j = 0; j < steps; j++) x = x * x + j;
            long[] garbage = new long[(BYTES - 16) / 8];
            garbage[0] = x;
            sink = garbage;
        }
        return System.nanoTime() - start;
    }

    public static void main(String[] arguments) throws Exception {
        int steps = 500;
        for (int i = 0; i < 20; i++) steps = (int) (steps * 1e8 / work(OBJECTS / 20, steps)) + 1;
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) System.out.println(work(OBJECTS, steps));
    }
}

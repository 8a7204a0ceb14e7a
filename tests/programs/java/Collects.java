import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;

/** Works, then collects. Prints the collection's percentage of the whole process's CPU time. */
public class Collects {
    static HashMap<Integer, String> live = new HashMap<>();
    static long sink;

    /** Outside the kernel, which is all that a plain user can sample. */
    static double seconds() throws IOException {
        return Long.parseLong(Files.readString(Path.of("/proc/self/stat")).split(" ")[13]) / 100.0;
    }

    static void work() {
        for (int i = 0; i < 20_000_000; i++) sink = sink * 31 + i;
    }

    public static void main(String[] arguments) throws IOException {
        for (int i = 0; i < 200_000; i++) live.put(i, Integer.toString(i));
        for (double end = seconds() + 1; seconds() < end; ) work();
        double start = seconds();
        while (seconds() < start + 0.6) System.gc();
        System.out.println(100 * (1 - start / seconds()));
    }
}

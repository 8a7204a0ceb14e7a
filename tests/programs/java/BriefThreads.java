// For each line of its input, it runs threads that allocate and end, and prints how many of them
// the JVM still keeps alive.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

public class BriefThreads {
    static volatile Object sink;

    static void allocate() {
        for (int i = 0; i < 4000; i++) sink = new int[250];
    }

    static WeakReference<Thread> runOne() throws Exception {
        Thread thread = new Thread(BriefThreads::allocate);
        thread.start();
        thread.join();
        return new WeakReference<>(thread);
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            List<WeakReference<Thread>> ended = new ArrayList<>();
            for (int i = 0; i < 100; i++) ended.add(runOne());
            // The JVM lets go of a thread a moment after its end.
            for (int i = 0; i < 20 && !ended.isEmpty(); i++) {
                Thread.sleep(10 * i);
                System.gc();
                ended.removeIf(each -> each.get() == null);
            }
            System.out.println(ended.size());
        }
    }
}

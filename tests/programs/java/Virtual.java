import java.util.ArrayList;
import java.util.List;

/** Virtual threads that keep yielding, deep in their stacks. It needs JDK 21 to run. */
public final class Virtual {
    static void compute() {
        Work.sink = Work.spin(Work.sink, 30_000);
    }

    static int descend(int depth) {
        if (depth > 0) {
            return descend(depth - 1) + 1;
        }
        compute();
        Thread.yield();
        compute();
        return 0;
    }

    static void task() {
        for (int i = 0; i < 1000; i++) {
            descend(i % 2 == 0 ? 3 : 200);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            threads.add((Thread) start.invoke(null, (Runnable) Virtual::task));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }
}

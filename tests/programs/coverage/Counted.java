import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.concurrent.atomic.AtomicLong;

/** As counted.c. For the line "retire", its code is thrown away and compiled again. */
public class Counted {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle ZERO = SITE.dynamicInvoker();
    static final AtomicLong wrong = new AtomicLong();
    static volatile int sink;
    static volatile Object garbage;

    static int rare(int x) {
        sink = x;
        return x * 7;
    }

    static int sift(int passes) throws Throwable {
        int sum = (int) ZERO.invokeExact();
        for (int i = 0; i < passes; i++) {
            if (i % 10 == 0)
                sum += rare(i); /* one pass in ten */
            sum = sum * 31 + i; /* every pass */
        }
        return sum;
    }

    static void work(int calls) {
        int expected = 0;
        for (int i = 0; i < 30; i++) expected = (expected + (i % 10 == 0 ? i * 7 : 0)) * 31 + i;
        try {
            for (int i = 0; i < calls; i++, garbage = new int[256])
                if (sift(30) != expected) wrong.incrementAndGet();
        } catch (Throwable e) {
            wrong.incrementAndGet();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        work(30_000);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; System.out.println(wrong)) {
            if (line.equals("retire")) {
                SITE.setTarget(MethodHandles.insertArguments(MethodHandles.identity(int.class), 0, 0));
                work(30_000);
                continue;
            }
            Thread[] threads = new Thread[Integer.parseInt(line)];
            for (int i = 0; i < threads.length; i++) (threads[i] = new Thread(() -> work(1000))).start();
            for (Thread thread : threads) thread.join();
        }
    }
}

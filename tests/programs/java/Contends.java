// usage: Contends monitor|lock|deadlock MILLISECONDS. For each line of its input, three threads take
// turns at a lock for that long, and it prints the nanoseconds that they waited. Other threads are
// idle in each usual way. With `deadlock`, three threads wait for each other, and a fourth for one.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

public class Contends {
    static class Ledger {}

    static class Journal {}

    static final Ledger LEDGER = new Ledger();
    static final Journal JOURNAL = new Journal();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final AtomicLong WAITED = new AtomicLong();

    static volatile long sink;

    static void compute(int steps) {
        long x = sink;
        for (int i = 0; i < steps; i++) x = x * x + i;
        sink = x;
    }

    static void holding() {
        compute(ThreadLocalRandom.current().nextInt(1000000, 3000000));
    }

    static void outside() {
        compute(300000);
    }

    static void takeMonitor() {
        long start = System.nanoTime();
        synchronized (LEDGER) {
            WAITED.addAndGet(System.nanoTime() - start);
            holding();
        }
    }

    static void takeLock() {
        long start = System.nanoTime();
        LOCK.lock();
        WAITED.addAndGet(System.nanoTime() - start);
        holding();
        LOCK.unlock();
    }

    static Thread start(String name, Callable<?> job) {
        Thread thread = new Thread(new FutureTask<>(job), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void startIdlers() {
        start("on a queue", () -> new LinkedBlockingQueue<>().take());
        start("on a handover", () -> new SynchronousQueue<>().take());
        start("on a future", () -> new CompletableFuture<>().get());
        start("on a latch", () -> new CountDownLatch(1).await(1, TimeUnit.DAYS));
        start("on a notice", () -> {
            Object bell = new Object();
            synchronized (bell) {
                bell.wait();
            }
            return null;
        });
    }

    static void deadlock() throws Exception {
        CyclicBarrier all = new CyclicBarrier(4);
        Thread[] threads = {
            start("first", () -> { synchronized (LEDGER) { all.await(); synchronized (JOURNAL) { return 0; } } }),
            start("second", () -> { synchronized (JOURNAL) { all.await(); LOCK.lock(); return 0; } }),
            start("third", () -> { LOCK.lock(); all.await(); synchronized (LEDGER) { return 0; } }),
            start("bystander", () -> { all.await(); synchronized (JOURNAL) { return 0; } }),
        };
        for (int i = 0; i < threads.length; i++)
            while (threads[i].getState() != Thread.State.BLOCKED && !LOCK.hasQueuedThread(threads[i]))
                Thread.sleep(1);
        Thread.sleep(50);
    }

    public static void main(String[] arguments) throws Exception {
        Runnable turn = arguments[0].equals("monitor") ? Contends::takeMonitor : Contends::takeLock;
        startIdlers();
        if (arguments[0].equals("deadlock")) deadlock();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            long end = System.nanoTime() + Long.parseLong(arguments[1]) * 1000000;
            Callable<?> work = () -> {
                for (; System.nanoTime() < end; outside()) turn.run();
                return null;
            };
            Thread[] workers = {start("one", work), start("two", work), start("three", work)};
            for (Thread worker : workers) worker.join();
            System.out.println(WAITED.getAndSet(0));
        }
    }
}

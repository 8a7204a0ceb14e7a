/** A thread takes turns at two tasks, and is named after each, at more length than the kernel keeps. */
public class Renames {
    static volatile long sink;

    static void spin() {
        for (long end = System.nanoTime() + 250_000_000; System.nanoTime() < end; )
            for (int i = 0; i < 10_000; i++) sink += i;
    }

    static void importOrders() {
        spin();
    }

    static void exportOrders() {
        spin();
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(() -> {
            for (int i = 0; i < 3; i++) {
                Thread.currentThread().setName("order-pool-worker-importing-orders");
                importOrders();
                Thread.currentThread().setName("order-pool-worker-exporting-orders");
                exportOrders();
            }
        });
        worker.start();
        worker.join();
    }
}

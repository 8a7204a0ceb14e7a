import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles and drops classes that differ only in name, so that each takes the memory and the
 * code cache of the last. Class GuestN is called by host0() if N % 3 is 0, and so on. First a
 * compiled caller is deoptimised under its callee. usage: Churn MILLISECONDS
 */
public final class Churn {
    public static final class GuestNNN implements LongUnaryOperator {
        static long inner(long value) {
            for (int i = 0; i < 500; i++) {
                value = value * value + i;
            }
            return value;
        }

        public long applyAsLong(long value) {
            for (int i = 0; i < 3000; i++) {
                value = inner(value);
            }
            return value;
        }
    }

    static final class Loader extends ClassLoader {
        LongUnaryOperator guest(String template, int number) throws ReflectiveOperationException {
            String renamed = template.replace("GuestNNN", "Guest" + (100 + number % 900));
            byte[] bytes = renamed.getBytes(StandardCharsets.ISO_8859_1);
            Class<?> guest = defineClass(null, bytes, 0, bytes.length);
            return (LongUnaryOperator) guest.getConstructor().newInstance();
        }
    }

    static void run(LongUnaryOperator guest) {
        for (long end = Work.now() + 15_000; Work.now() < end; ) {
            Work.sink = guest.applyAsLong(Work.sink);
        }
    }

    static void host0(LongUnaryOperator guest) {
        run(guest);
    }

    static void host1(LongUnaryOperator guest) {
        run(guest);
    }

    static void host2(LongUnaryOperator guest) {
        run(guest);
    }

    static class Shape {
        int sides() {
            return 0;
        }
    }

    static final class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    /** Loading Square undoes the code of every caller that took Shape.sides() to be the only one. */
    static void upset() throws ReflectiveOperationException {
        Class.forName("Churn$Square");
        for (long end = Work.now() + 50_000; Work.now() < end; ) {
            Work.sink = Work.spin(Work.sink, 20_000);
        }
    }

    interface Action {
        void run() throws ReflectiveOperationException;
    }

    static void middle(Action action) throws ReflectiveOperationException {
        action.run();
    }

    static int trusting(Shape shape, Action action) throws ReflectiveOperationException {
        middle(action);
        return shape.sides();
    }

    static void deoptimize() throws ReflectiveOperationException {
        Action[] idle = {() -> {}, () -> {}, () -> {}};
        for (int i = 0; i < 100_000; i++) {
            trusting(new Shape(), idle[i % 3]);
        }
        trusting(new Shape(), Churn::upset);
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Churn.class.getResourceAsStream("Churn$GuestNNN.class").readAllBytes();
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        deoptimize();
        Thread.sleep(300); // so that a recorder that lags has read it all before classes unload
        System.out.println("churning");
        long end = Work.now() + 1000 * Long.parseLong(arguments[0]);
        for (int round = 0; Work.now() < end; round++) {
            LongUnaryOperator guest = new Loader().guest(template, round);
            switch ((100 + round) % 3) {
                case 0 -> host0(guest);
                case 1 -> host1(guest);
                default -> host2(guest);
            }
            guest = null;
            System.gc();
        }
        var classes = java.lang.management.ManagementFactory.getClassLoadingMXBean();
        System.out.println(classes.getUnloadedClassCount());
    }
}

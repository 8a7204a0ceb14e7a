import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles and drops classes that differ only in name, so that each takes the memory and the
 * code cache of the last. Class GuestN is called by host0() if N % 3 is 0, and so on. First a
 * compiled caller is deoptimised under its callee. With few NAMES, a class comes back at its old
 * address. It reads a byte each time that it prints "waiting", and prints its pid before it churns.
 * usage: Churn MILLISECONDS [NAMES]
 */
public final class Churn {
    /** These keep the VM's symbols for the two names at their addresses. */
    static final String[] RETURNING = {"Churn$Guest100", "Churn$Guest101"};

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
            String renamed = template.replace("GuestNNN", "Guest" + number);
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

    static void host(String template, int number) throws ReflectiveOperationException {
        LongUnaryOperator guest = new Loader().guest(template, number);
        switch (number % 3) {
            case 0: host0(guest); break;
            case 1: host1(guest); break;
            default: host2(guest);
        }
    }

    static void await() throws IOException {
        System.out.println("waiting");
        System.in.read();
    }

    static void hostSlowly(String template, int names) throws Exception {
        for (int round = 0; round < 4; round++) {
            await();
            host(template, 100 + round % names);
            await();
            System.gc();
        }
    }

    static void churn(String template, long milliseconds, int names) throws Exception {
        long end = Work.now() + 1000 * milliseconds;
        for (int round = 0; Work.now() < end; round++) {
            host(template, 100 + round % names);
            System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get(Churn.class.getResource("Churn$GuestNNN.class").toURI()));
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        int names = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 900;
        deoptimize();
        hostSlowly(template, names);
        System.out.println(Files.readSymbolicLink(Paths.get("/proc/self")));
        churn(template, Long.parseLong(arguments[0]), names);
        await();
        churn(template, 50, names);
        java.lang.management.ClassLoadingMXBean classes = java.lang.management.ManagementFactory.getClassLoadingMXBean();
        System.out.println(classes.getUnloadedClassCount());
    }
}

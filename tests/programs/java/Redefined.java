import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;

/**
 * An agent that redefines a class again and again, so that each version's methods take the memory
 * of an earlier one's. callN() calls only Subject.workN(). usage: Redefined MILLISECONDS
 */
public final class Redefined {
    static Instrumentation instrumentation;

    static final class Subject {
        static long work0(long value) {
            for (int i = 0; i < 20_000; i++) {
                value = value * value + i;
            }
            return value;
        }

        static long work1(long value) {
            for (int i = 0; i < 20_000; i++) {
                value = value * value + i;
            }
            return value;
        }

        static long work2(long value) {
            for (int i = 0; i < 20_000; i++) {
                value = value * value + i;
            }
            return value;
        }
    }

    static void call0() {
        Work.sink = Subject.work0(Work.sink);
    }

    static void call1() {
        Work.sink = Subject.work1(Work.sink);
    }

    static void call2() {
        Work.sink = Subject.work2(Work.sink);
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Subject.class.getResourceAsStream("Redefined$Subject.class").readAllBytes();
        long end = Work.now() + 1000 * Long.parseLong(arguments[0]);
        for (int round = 0; Work.now() < end; round++) {
            for (long stop = Work.now() + 20_000; Work.now() < stop; ) {
                call0();
                call1();
                call2();
            }
            for (int i = 0; i <= round % 3; i++) {
                instrumentation.redefineClasses(new ClassDefinition(Subject.class, bytes));
            }
            System.gc();
        }
    }
}

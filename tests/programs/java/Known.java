/** One phase for each sort of frame. usage: Known LIBRARY MILLISECONDS */
public final class Known {
    static long step(long value) {
        value = value * value + 1;
        value = value * value + 3;
        value = value * value + 5;
        return value * value + 7;
    }

    static long light(long value) {
        return step(step(value));
    }

    static long heavy(long value) {
        return step(step(step(step(step(step(value))))));
    }

    static long mix(long value) {
        for (int i = 0; i < 2000; i++) {
            value = heavy(value); // heavy line
            value = light(value); // light line
        }
        return value;
    }

    static void inlined(long microseconds) {
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            for (int i = 0; i < 20; i++) {
                Work.sink = mix(Work.sink);
            }
        }
    }

    /** Spends one millisecond in C, and then calls calledBack(). */
    static native void nativeWork();

    static void calledBack() {
        for (long end = Work.now() + 3000; Work.now() < end; ) {
            Work.sink = Work.spin(Work.sink, 20_000);
        }
    }

    static void jni(long microseconds) {
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            nativeWork();
        }
    }

    interface Tiny {
        int apply(int value);
    }

    static final class Add implements Tiny {
        public int apply(int value) {
            return value + 1;
        }
    }

    static final class Flip implements Tiny {
        public int apply(int value) {
            return ~value;
        }
    }

    static final class Shift implements Tiny {
        public int apply(int value) {
            return value << 1;
        }
    }

    /** Three receivers keep the call from being inlined, so most samples find a partial frame. */
    static int dispatch(Tiny[] all, int value) {
        for (int i = 0; i < 3000; i++) {
            value = all[i % 3].apply(value);
        }
        return value;
    }

    static void tinyCalls(long microseconds) {
        Tiny[] all = {new Add(), new Flip(), new Shift()};
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            for (int i = 0; i < 20; i++) {
                Work.sink = dispatch(all, i);
            }
        }
    }

    static void copy(long[] array) {
        System.arraycopy(array, 0, array, 1024, 1024);
    }

    static void stubs(long microseconds) {
        long[] array = new long[2048];
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            for (int i = 0; i < 1000; i++) {
                copy(array);
            }
        }
    }

    static int fail(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        return fail(depth - 1) + 1;
    }

    static void exceptions(long microseconds) {
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            for (int i = 0; i < 100; i++) {
                try {
                    fail(5);
                } catch (IllegalStateException expected) {
                    Work.sink++;
                }
            }
        }
    }

    /** It is called once, so it is compiled only while its loop runs. */
    static void longLoop(long microseconds) {
        long value = 1;
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            for (int i = 0; i < 100_000; i++) {
                value = value * value + i;
            }
        }
        Work.sink = value;
    }

    static void farewell(long microseconds) {
        for (long end = Work.now() + microseconds; Work.now() < end; ) {
            Work.sink = Work.spin(Work.sink, 20_000);
        }
        Runtime.getRuntime().halt(0);
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.load(arguments[0]);
        long microseconds = 1000 * Long.parseLong(arguments[1]);
        inlined(2 * microseconds);
        jni(microseconds);
        tinyCalls(microseconds);
        stubs(microseconds);
        exceptions(microseconds);
        Thread thread = new Thread(() -> longLoop(microseconds), "a name of more than 15 bytes \u2713");
        thread.start();
        thread.join();
        farewell(microseconds);
    }
}

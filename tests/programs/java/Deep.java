/**
 * Two callers take turns, a millisecond each, at one deep recursion. Each has a leaf of its own.
 * With a depth of 0, it works below a large JNI frame instead.
 * usage: Deep LIBRARY DEPTH MILLISECONDS
 */
public final class Deep {
    static int depth;

    static native void largeFrame(int milliseconds);

    static void work() {
        for (long end = Work.now() + 1000; Work.now() < end; ) {
            Work.sink = Work.spin(Work.sink, 20_000);
        }
    }

    static void leftLeaf() {
        work();
    }

    static void rightLeaf() {
        work();
    }

    static void recurse(int level, boolean isLeft) {
        if (level < depth) {
            recurse(level + 1, isLeft);
        } else if (isLeft) {
            leftLeaf();
        } else {
            rightLeaf();
        }
    }

    static void left() {
        recurse(1, true);
    }

    static void right() {
        recurse(1, false);
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        depth = Integer.parseInt(arguments[1]);
        int milliseconds = Integer.parseInt(arguments[2]);
        if (depth == 0) {
            largeFrame(milliseconds);
            return;
        }
        for (long end = Work.now() + 1000L * milliseconds; Work.now() < end; ) {
            left();
            right();
        }
    }
}

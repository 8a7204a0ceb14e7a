// One cause of slowness in each method. Usage: Planted METHOD SECONDS
// The tests repeat each statement that says so, and look for the lines by their comments.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

public class Planted {
    interface Shape { int area(); }
    static class A implements Shape { public int area() { return 1; } }
    static class B implements Shape { public int area() { return 2; } }
    static class C implements Shape { public int area() { return 3; } }

    abstract static class Node { abstract int size(); }
    static class X extends Node { int size() { return 1; } }
    static class Y extends Node { int size() { return 2; } }
    static class Z extends Node { int size() { return 3; } }

    static final Shape[] SHAPES = new Shape[3000], TWO_SHAPES = new Shape[3000];
    static final Node[] NODES = new Node[3000];
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle SETTING = SITE.dynamicInvoker();
    static long nextChange;
    static int sink;

    static int clean() {
        int sum = 0;
        for (Shape shape : TWO_SHAPES)
            sum = sum * 31 + shape.area();
        return sum;
    }

    static int itable() {
        int sum = 0;
        for (Shape shape : SHAPES)
            sum += shape.area(); // itable
        return sum;
    }

    static int vtable() {
        int sum = 0;
        for (Node node : NODES)
            sum += node.size(); // vtable
        return sum;
    }

    static int large(int x) {
        /* 45 times */ x = x * 31 + (x >>> 3);
        return x;
    }

    static int callsLarge() {
        int sum = 0;
        for (int i = 0; i < 3000; i++)
            sum += large(i); // callsLarge
        return sum;
    }

    static int huge() { int x = sink; // huge
        /* 1000 times */ x = x * 31 + (x >>> 3);
        return x;
    }

    static int changing() throws Throwable { int sum = 0; // changing
        for (int i = 0; i < 3000; i++)
            sum += (int) SETTING.invokeExact() * i ^ sum;
        // A caller that inlined it would be deoptimised with it.
        /* 45 times */ sum = sum * 31 + (sum >>> 3);
        return sum;
    }

    static int run(String cause) throws Throwable {
        switch (cause) {
        case "itable": return itable();
        case "vtable": return vtable();
        case "callsLarge": return callsLarge();
        case "huge": return huge();
        case "changing": return changing();
        default: return clean();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        for (int i = 0; i < SHAPES.length; i++) {
            SHAPES[i] = i % 3 == 0 ? new A() : i % 3 == 1 ? new B() : new C();
            TWO_SHAPES[i] = i % 2 == 0 ? new A() : new B();
            NODES[i] = i % 3 == 0 ? new X() : i % 3 == 1 ? new Y() : new Z();
        }
        System.out.println("ready");
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
        for (long now; (now = System.nanoTime()) < end; sink += run(arguments[0])) {
            if (arguments[0].equals("changing") && now > nextChange) {
                nextChange = now + 50_000_000;
                SITE.setTarget(MethodHandles.constant(int.class, (int) now | 1));
            }
        }
    }
}

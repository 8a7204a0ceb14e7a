import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.concurrent.atomic.AtomicLong;

/** Methods to edit, with threads that check them. It answers each line of input with one. */
public class Edited {
    static final class Node {
        Object tag;
        int value = 3;
    }

    static final Object TOKEN = new Object();
    static final AtomicLong wrong = new AtomicLong(), edited = new AtomicLong();
    static volatile Object garbage;

    /** A change of the site's target retires the code that was compiled for the last one. */
    static final class Retiring {
        static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
        static final MethodHandle ZERO = SITE.dynamicInvoker();

        static int mix(int x) throws Throwable {
            return (x ^ 0x1234) * x + 0x5678 + (int) ZERO.invokeExact();
        }

        static void retire() {
            SITE.setTarget(MethodHandles.insertArguments(MethodHandles.identity(int.class), 0, 0));
        }

        static int compileAndMix() throws Throwable {
            for (int i = 0; i < 20_000; i++) mix(i);
            return mix(7);
        }
    }

    static int mix(int x) {
        return (x ^ 0x1234) * x + 0x5678;
    }

    static int callee(int x) {
        if (x < 0) throw new IllegalStateException();
        return x >> 1;
    }

    /** An object constant, a call, a null check and a handler, with arithmetic between them. */
    static int rich(Node node, int x) {
        int sum = node.value + (x ^ 0x1111);
        try {
            sum = callee(sum) ^ 0x2222;
        } catch (IllegalStateException e) {
            sum = 5;
        }
        if (node.tag == TOKEN) sum += 0x3333;
        return sum ^ 0x4444;
    }

    static Node node() {
        Node node = new Node();
        node.tag = TOKEN;
        return node;
    }

    /** C2 throws its code away when it first meets a null. */
    static String passNull() {
        try {
            return "" + rich(null, 7);
        } catch (NullPointerException e) {
            return "caught";
        }
    }

    /** The edits that tests make add 1 to what mix returns. */
    static void check() {
        for (int x = 0; ; x++) {
            int excess = mix(x) - ((x ^ 0x1234) * x + 0x5678);
            if (excess != 0) (excess == 1 ? edited : wrong).incrementAndGet();
        }
    }

    static void churn() {
        for (int first = rich(node(), 7), last = first; ; garbage = new int[64]) {
            int now = rich(node(), 7);
            if (now != first && now != last && last != first) wrong.incrementAndGet();
            if (now != first) last = now;
        }
    }

    static void start(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    static void warm() {
        Node other = new Node();
        for (int i = 0; i < 30_000; i++) {
            mix(i);
            rich(i % 2 == 0 ? node() : other, i % 16 == 0 ? -7 : i);
        }
    }

    static Object answer(String line) throws Throwable {
        switch (line) {
            case "check": start(Edited::check); break;
            case "churn": start(Edited::churn); break;
            case "collect": System.gc(); break;
            case "retire": Retiring.retire(); break;
            case "rich": return rich(node(), 7) + " " + rich(node(), -7);
            case "null": return passNull();
            case "retiring": return Retiring.compileAndMix();
            case "tally": return wrong + " " + edited;
            default: break;
        }
        return mix(7);
    }

    public static void main(String[] arguments) throws Throwable {
        warm();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(answer(line));
        }
    }
}

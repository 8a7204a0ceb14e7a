/** As chain.c. */
public class Chain {
    static int sink;

    static int chain(int x) {
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235; x = x * x ^ 0x1235;
        return x;
    }

    static void run(int calls) {
        for (int i = 0; i < calls; i++) sink = chain(sink);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 30_000; i++) run(10);
        System.out.println("ready");
        while (true) run(1000);
    }
}

/** Spends its time in one loop, which holds a constant that no other code has. */
public class HotLoop {
    static int mix(int value) {
        return (value ^ value >>> 7) * 0x5bd1e995; // hot
    }

    static int churn(int value, int rounds) {
        for (int i = 0; i < rounds; i++) // hot
            value = mix(value) + i; // hot
        return value;
    }

    public static void main(String[] arguments) {
        int value = 1;
        for (int round = 0; round < 3000; round++)
            value = churn(value, 100000);
        System.out.println("churned to " + value);
    }
}

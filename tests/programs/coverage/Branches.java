/** Has one branch that never runs, in a method that gets compiled. It works until input ends. */
public class Branches {
    static int rare;

    static int classify(int number) {
        if (number < 0) {
            rare += number * 31; // never
            return rare;
        }
        if (number % 3 == 0) {
            return number / 3; // often
        }
        return number + 7;
    }

    static long round() {
        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            sum += classify(i);
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        long first = round();
        for (int i = 0; System.in.available() == 0; i++) {
            if (round() != first) {
                throw new AssertionError();
            }
            if (i == 50) {
                System.out.println("warm");
            }
            if (i % 100 == 0) {
                System.gc();
            }
        }
        System.out.println(first);
    }
}

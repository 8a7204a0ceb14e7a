import java.io.BufferedReader;
import java.io.InputStreamReader;

/** As kernels.c. */
public class Kernels {
    static final int SIZE = 1 << 12;
    static final int[] data = new int[SIZE], sorted = new int[SIZE];
    static int sink;

    static void sort(int[] values) {
        for (int gap = values.length / 2; gap > 0; gap /= 2) {
            for (int i = gap; i < values.length; i++) {
                int value = values[i], at = i;
                for (; at >= gap && values[at - gap] > value; at -= gap) values[at] = values[at - gap];
                values[at] = value;
            }
        }
    }

    static int search(int[] values, int wanted) {
        int low = 0;
        for (int high = values.length; low < high; ) {
            int middle = (low + high) >>> 1;
            if (values[middle] < wanted) low = middle + 1;
            else high = middle;
        }
        return low;
    }

    static int checksum(int[] values) {
        int sum = 0;
        for (int value : values) sum = (sum ^ value) * 16777619;
        return sum;
    }

    static long time(String name) {
        long start = System.nanoTime();
        for (int i = 0; name.equals("sort") && i < 400; i++) {
            System.arraycopy(data, 0, sorted, 0, SIZE);
            sort(sorted);
        }
        if (name.equals("search")) for (int i = 0; i < 3_000_000; i++) sink = search(sorted, data[i % SIZE]);
        if (name.equals("checksum")) for (int i = 0; i < 30_000; i++) sink = checksum(data);
        return System.nanoTime() - start;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0, x = 1; i < SIZE; i++) data[i] = (x = x * 1103515245 + 12345) >>> 1;
        for (int i = 0; i < 3; i++) for (String name : new String[] {"sort", "search", "checksum"}) time(name);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) System.out.println(time(line));
    }
}

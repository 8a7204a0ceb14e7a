import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.TreeMap;

/**
 * Repeats one sum on a thread, and prints each result that differs from the last. Each line of its
 * input names a flag of the VM to print. It ends with its input.
 */
public final class Server {
    static long serve() {
        TreeMap<String, Long> map = new TreeMap<>();
        for (int i = 0; i < 2000; i++) {
            map.merge(Integer.toString(i * 7919 % 500), Known.mix(i) >>> 40, Long::sum);
        }
        return map.values().stream().mapToLong(value -> value).sum();
    }

    static void loop() {
        long last = 0;
        for (int round = 0; ; round++) {
            long result = serve();
            if (round >= 10 && result != last) {
                System.out.println(last = result);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(Server::loop, "the server's one worker");
        worker.setDaemon(true);
        worker.start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String flag; (flag = input.readLine()) != null; ) {
            HotSpotDiagnosticMXBean vm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
            System.out.println(vm.getVMOption(flag).getValue());
        }
    }
}

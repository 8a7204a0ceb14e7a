import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;

/** usage: Thirds ROUNDS MILLISECONDS. Works, waits in poll and in epoll_wait, and prints the seconds of each. */
public class Thirds {
    static long sink;

    static void work(int milliseconds) {
        for (long end = System.nanoTime() + milliseconds * 1_000_000L; System.nanoTime() < end; )
            for (int i = 0; i < 10_000; i++) sink = sink * 31 + i;
    }

    static void waitInPoll(ServerSocket nobodyCalls) throws IOException {
        try {
            nobodyCalls.accept();
        } catch (SocketTimeoutException expected) {
            return;
        }
    }

    static void waitInEpoll(Selector empty, int milliseconds) throws IOException {
        empty.select(milliseconds);
    }

    public static void main(String[] arguments) throws IOException {
        int milliseconds = Integer.parseInt(arguments[1]);
        ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        socket.setSoTimeout(milliseconds);
        Selector selector = Selector.open();
        long[] spent = new long[3];
        for (int i = 0; i < 3 * Integer.parseInt(arguments[0]); i++) {
            long start = System.nanoTime();
            if (i % 3 == 0) work(milliseconds);
            else if (i % 3 == 1) waitInPoll(socket);
            else waitInEpoll(selector, milliseconds);
            spent[i % 3] += System.nanoTime() - start;
        }
        for (long nanoseconds : spent) System.out.println(nanoseconds / 1e9);
    }
}

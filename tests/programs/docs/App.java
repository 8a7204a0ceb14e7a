/** What the docs call app.jar. With an argument, two threads allocate under one lock for ever. */
public class App {
    static volatile Object garbage;

    static void serve() {
        while (true) {
            synchronized (App.class) {
                for (int i = 0; i < 100_000; i++) garbage = new long[16];
            }
        }
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 2 * arguments.length; i++) new Thread(App::serve).start();
        System.out.println("done");
    }
}

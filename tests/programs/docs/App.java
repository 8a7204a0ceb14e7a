/** What the docs call app.jar. */
public class App {
    public static void main(String[] arguments) {
        System.out.println("done");
    }
}

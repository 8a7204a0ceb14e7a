public class Caller {
    static native void enter();

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        enter();
    }
}

using System.Runtime.InteropServices;

static class Caller
{
    [DllImport("./bare.so")]
    static extern void enter();

    static void Main() => enter();
}

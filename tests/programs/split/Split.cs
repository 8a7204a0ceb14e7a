// `outer` spends 75% of its time in hot_a and 25% in hot_b. With an argument it runs for ever.
using System.Runtime.CompilerServices;

class Split {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int hot_a(int x) { for (int n = 0; n < 900000; n++) x = (x * 31 + n) % 1009; return x; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int hot_b(int x) { for (int n = 0; n < 300000; n++) x = (x * 31 + n) % 1009; return x; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int outer(int x) { return hot_a(x) + hot_b(x); }

    static void Main(string[] arguments) {
        int x = 1;
        for (int n = 0; n < 250; n++) x = outer(x);
        System.Console.WriteLine(x);
        while (arguments.Length > 0) x = outer(x);
    }
}

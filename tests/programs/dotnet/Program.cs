// Gives Heavy three times the work of Light. With an argument, it then runs for ever.
using System;
using System.Runtime.CompilerServices;

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Spin(long rounds)
    {
        long sum = 0;
        for (long i = 0; i < rounds; i++)
            sum = (sum * 31 + i) % 1009;
        return sum;
    }

    // Once optimised, this has no frame pointer.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Heavy() => Spin(300000) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Light() => Spin(100000) + 1;

    static long Text(int round)
    {
        var words = new string[500];
        for (int i = 0; i < words.Length; i++)
            words[i] = (i * 7919 % 1009 + round).ToString();
        Array.Sort(words, (a, b) => string.CompareOrdinal(a, b));
        return string.Join(",", words).Length;
    }

    static void Main(string[] arguments)
    {
        long sum = 0;
        for (int round = 0; round < 150; round++)
            sum += Heavy() + Light() + Text(round);
        Console.WriteLine(sum);
        while (arguments.Length > 0)
            Heavy();
    }
}

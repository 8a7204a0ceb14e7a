%% usage: escript split.erl. `outer` spends 75% of its time in hot_a and 25% in hot_b.
-module(split).
-export([main/1]).
-mode(compile).

hot_a(0, X) -> X;
hot_a(N, X) -> hot_a(N - 1, (X * 31 + N) rem 1009).

hot_b(0, X) -> X;
hot_b(N, X) -> hot_b(N - 1, (X * 31 + N) rem 1009).

outer() -> hot_a(900000, 1) + hot_b(300000, 1).

main(_) -> io:format("~p~n", [lists:sum([outer() || _ <- lists:seq(1, 200)])]).

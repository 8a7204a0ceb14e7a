# `outer` spends 75% of its time in hot_a and 25% in hot_b.
@noinline function hot_a(x)
    for n in 1:900000; x = (x * 31 + n) % 1009; end
    x
end

@noinline function hot_b(x)
    for n in 1:300000; x = (x * 31 + n) % 1009; end
    x
end

@noinline outer(x) = hot_a(x) + hot_b(x)

println(sum(outer, 1:300))

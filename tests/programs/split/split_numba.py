"""`outer` spends 75% of its time in hot_a and 25% in hot_b, which Numba compiles."""

import numba


@numba.njit
def hot_a(x):
    for n in range(900000):
        x = (x * 31 + n) % 1009
    return x


@numba.njit
def hot_b(x):
    for n in range(300000):
        x = (x * 31 + n) % 1009
    return x


def outer(x):
    return hot_a(x) + hot_b(x)


hot_b(hot_a(1))  # so that `outer` does not compile them
print(sum(outer(x) for x in range(300)))

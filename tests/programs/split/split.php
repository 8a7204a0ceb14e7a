<?php
// usage: split.php FUNCTION SECONDS. `outer` spends 75% of its time in hot_a and 25% in hot_b.

function hot_a($size) {
    for ($n = 0, $x = 1; $n < $size; $n++) $x = ($x * 31 + $n) % 1009;
    return $x;
}

function hot_b($size) {
    for ($n = 0, $x = 1; $n < $size; $n++) $x = ($x * 31 + $n) % 1009;
    return $x;
}

function outer() {
    $size = rand(40000, 120000); // or samples might keep step with it
    hot_a(3 * $size);
    hot_b($size);
}

function a3($n) { return $n + 1; }
function a2($n) { return a3($n) + 1; }
function a1($n) { return a2($n) + 1; }
function b3($n) { return $n + 2; }
function b2($n) { return array_map("b3", [$n]); }
function b1($n) { return b2($n)[0]; }

// Only aN calls aN+1, and only bN calls bN+1.
function chains() {
    for ($n = 0; $n < 1000; $n++) b1(a1($n));
}

function produce() { yield outer(); }
function suspended() { (new Fiber(function () { foreach (produce() as $_); }))->start(); }
function waiting() { exit(fgets(STDIN) ?: 0); }

function cpu_time() {
    $usage = getrusage();
    return $usage["ru_utime.tv_sec"] + $usage["ru_utime.tv_usec"] / 1e6;
}

function main($function, $seconds) {
    echo "ready\n";
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) $function();
}

main($argv[1], $argv[2]);

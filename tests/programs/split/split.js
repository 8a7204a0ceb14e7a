// `outer` spends 75% of its time in hot_a and 25% in hot_b.
function hot_a(x) {
  for (let n = 0; n < 900000; n++) x = (x * 31 + n) % 1009;
  return x;
}

function hot_b(x) {
  for (let n = 0; n < 300000; n++) x = (x * 31 + n) % 1009;
  return x;
}

function outer(x) {
  return hot_a(x) + hot_b(x);
}

let x = 1;
for (let n = 0; n < 250; n++) x = outer(x);
console.log(x);

// Each function is optimised and then meets what it was not made for, once.
const natives = (text) => new Function("f", `${text}(f)`);

function sum(a, b) {
  return a + b;
}

function size(object) {
  return object.size;
}

function pick(list, index) {
  return list[index];
}

function pause() {
  for (const end = Date.now() + 400; Date.now() < end; );
}

pause();
for (const [f, usual, odd] of [
  [sum, [1, 2], [0.5, "a"]],
  [size, [{ size: 1 }], [{ other: 1, size: 2 }]],
  [pick, [[1, 2], 1], [[1, 2], 7]],
]) {
  natives("%PrepareFunctionForOptimization")(f);
  f(...usual);
  natives("%OptimizeFunctionOnNextCall")(f);
  f(...usual);
  f(...odd);
}
pause();

-- Six kinds of work, each for the same CPU time. The argument is the seconds for each.
local ffi = require("ffi")
ffi.cdef([[
  double cbrt(double);
  void qsort(void *, size_t, size_t, int (*)(const int *, const int *));
]])

local function arithmetic()
  local x = 1
  for i = 1, 100000 do
    x = (x * 31 + i) % 1000003
  end
  return x
end

-- Values that live across a call are spilled, so this trace has a frame of its own.
local function foreign()
  local a, b, c, d, e, f = 1, 2, 3, 4, 5, 6
  for i = 1, 10000 do
    a, b, c, d, e, f = ffi.C.cbrt(i + f), a + 1, b + a, c + b, d + c, e + d
  end
  return a + b + c + d + e + f
end

local function compare(a, b)
  local x = 0
  for i = 1, 200 do
    x = x + i % 7
  end
  return a[0] - b[0] + x * 0
end

local callback = ffi.cast("int (*)(const int *, const int *)", compare)
local numbers = ffi.new("int[100]")

local function sorting()
  for i = 0, 99 do
    numbers[i] = math.random(1000)
  end
  ffi.C.qsort(numbers, 100, 4, callback)
end

local function interpreted()
  local x = 0
  for i = 1, 50000 do
    x = x + math.floor(i / 3) * i % 7 -- the interpreted line
  end
  return x
end
jit.off(interpreted)

local function untraceable(i)
  return function() return i end
end

-- Its traces are left all the time, with spilled values, for what cannot be compiled.
local function exits()
  local a, b, c, d, e = 1, 2, 3, 4, 5
  for i = 1, 5000 do
    a, b, c, d, e = ffi.C.cbrt(i + e), a + 1, b + a, c + b, d + c
    if i % 3 == 0 then
      a = untraceable(a)()
    end
  end
  return a + b + c + d + e
end

local function coroutines()
  local produce = coroutine.wrap(function()
    for i = 1, 2000 do
      coroutine.yield((("x"):rep(i % 9):gsub("x", function(s) return s end)))
    end
  end)
  while produce() do end
end

jit.opt.start("hotexit=1000") -- so that failing guards get no side traces
print("ready")
io.stdout:flush()
for _, work in ipairs({ arithmetic, foreign, sorting, interpreted, exits, coroutines }) do
  local stop = os.clock() + tonumber(arg[1])
  repeat work() until os.clock() > stop
end
print("done")

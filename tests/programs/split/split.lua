-- usage: split.lua FUNCTION SECONDS. `outer` spends 75% of its time in hot_a and 25% in hot_b.
local ffi = require("ffi")
ffi.cdef("void qsort(void *, size_t, size_t, int (*)(const int *, const int *));")

function hot_a(size)
  local x = 1
  for n = 1, size do x = (x * 31 + n) % 1009 end
  return x
end

function hot_b(size)
  local x = 1
  for n = 1, size do x = (x * 31 + n) % 1009 end
  return x
end

function outer()
  local size = math.random(20000, 60000) -- or samples might keep step with it
  hot_a(3 * size)
  hot_b(size)
end

function a3() return 1 end
function a2() return a3() + 1 end
function a1() return a2() + 1 end
function b3() return 2 end
function b2() return #string.gsub("x", ".", b3) end
function b1() return b2() + 1 end

-- Only aN calls aN+1, and only bN calls bN+1.
function chains()
  for _ = 1, 1000 do
    a1()
    b1()
  end
end

local function compare() return (pcall(outer)) and 0 end
local callback = ffi.cast("int (*)(const int *, const int *)", compare)
local function sorting(...) ffi.C.qsort(ffi.new("int[2]"), 2, 4, callback) end
jit.off(sorting)
function suspended() coroutine.wrap(sorting)(1, 2, 3) end
function waiting() os.exit(io.read() or 0) end

function main(name, seconds)
  print("ready")
  io.stdout:flush()
  local stop = os.clock() + seconds
  repeat _G[name]() until os.clock() > stop
end

main(arg[1], tonumber(arg[2]))

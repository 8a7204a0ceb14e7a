-- Two loops take turns to be trace 1. Only `first` calls cbrt, and only `second` calls erf.
local ffi = require("ffi")
ffi.cdef("double cbrt(double); double erf(double);")

local function first()
  for i = 1, 3000000 do ffi.C.cbrt(i) end
end

local function second()
  for i = 1, 5000000 do ffi.C.erf(i * 2e-7) end
end

for _ = 1, 5 do
  first()
  jit.flush()
  collectgarbage()
  second()
  jit.flush()
  collectgarbage()
end

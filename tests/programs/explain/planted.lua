-- One cause of slowness in each function. Usage: planted.lua FUNCTION SECONDS
-- The tests look for the lines by their comments.
local causes = {}

function causes.clean()
  local sum = 0
  for i = 1, 30000 do
    sum = (sum * 3 + i) % 65536
  end
  return sum
end

function causes.closures()
  local sum = 0
  for i = 1, 30000 do -- closures
    local add = function() return sum + i end
    sum = add() % 65536
  end
  return sum
end

io.write("ready\n")
io.flush()
local cause = causes[arg[1]]
while os.clock() < tonumber(arg[2]) do
  cause()
end

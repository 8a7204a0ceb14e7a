-- Spends its time in one loop, which holds a constant that no other code has.
local function churn(value, rounds)
  for i = 1, rounds do -- hot
    value = bit.tobit(bit.bxor(value, bit.rshift(value, 7), 0x5bd1e995) + i) -- hot
  end
  return value
end

local value = 1
while os.clock() < 0.4 do
  value = churn(value, 1000000)
end
print("churned to " .. value)

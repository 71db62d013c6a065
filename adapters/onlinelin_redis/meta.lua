-- A learner's numbers, as in `rules.Meta`. Changes go through `set`, and are saved at the end.

local NEVER = '\0\0\0\0\0\0\240\127' -- Infinity, as the 8 bytes of a time.

local numbers = {
  'layout', 'epoch', 'wait', 'retention', 'snapshot_size', 'head', 'snapshot_at', 'asked_at',
  'open', 'last_call', 'grace_ends', 'gap_began', 'buried', 'duplicate', 'late', 'unknown',
  'tail_at', 'bury_at', 'opened',
}
local stored = redis.call('HMGET', META, 'generation', 'unanswered', 'oldest', unpack(numbers))
local meta = {generation = stored[1], unanswered = stored[2], oldest = stored[3] or NEVER}
for i, field in ipairs(numbers) do meta[field] = tonumber(stored[i + 3]) or 0 end

local changes = {}

local function set(field, value)
  if meta[field] ~= value then
    meta[field] = value
    changes[field] = value
  end
end

local function save_changes(key, values)
  local flat = {}
  for field, value in pairs(values) do
    flat[#flat + 1] = field
    flat[#flat + 1] = value
  end
  for first = 1, #flat, 4000 do -- `unpack` fails at 8,000 values.
    redis.call('HSET', key, unpack(flat, first, math.min(first + 3999, #flat)))
  end
end

local clock = redis.call('TIME')
local seconds, microseconds = tonumber(clock[1]), tonumber(clock[2])
local now = seconds + microseconds / 1e6

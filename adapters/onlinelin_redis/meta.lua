-- A learner's numbers, as in `rules.Meta`. Changes go through `set`, and are saved at the end.

local call = redis.call
local NEVER = '\0\0\0\0\0\0\240\127' -- Infinity, as the 8 bytes of a time.

local f = call('HMGET', META,
  'layout', 'generation', 'oldest', 'epoch', 'wait', 'snapshot_size', 'head', 'snapshot_at',
  'asked_at', 'tail_at', 'open', 'opened', 'last_call', 'grace_ends', 'buried', 'bury_at',
  'duplicate', 'late', 'unknown', 'sweeping')
if f[1] ~= LAYOUT then return {f[1] or nil} end
-- One constructor, and no loop: growing the table would take a tenth of an exchange's time.
local meta = {
  generation = f[2], oldest = f[3] or NEVER, epoch = f[4] + 0, wait = f[5] + 0,
  snapshot_size = f[6] + 0, head = f[7] + 0, snapshot_at = f[8] + 0, asked_at = f[9] + 0,
  tail_at = (f[10] or 0) + 0, open = (f[11] or 0) + 0, opened = (f[12] or 0) + 0,
  last_call = (f[13] or 0) + 0, grace_ends = (f[14] or 0) + 0, buried = (f[15] or 0) + 0,
  bury_at = (f[16] or 0) + 0, duplicate = (f[17] or 0) + 0, late = (f[18] or 0) + 0,
  unknown = (f[19] or 0) + 0, sweeping = (f[20] or 0) + 0,
}

local changes = {}

local function set(field, value)
  if meta[field] ~= value then
    meta[field] = value
    changes[field] = value
  end
end

-- A field that few exchanges need.
local function rare(field)
  meta[field] = meta[field] or call('HGET', META, field)
  return meta[field]
end

local function save_changes(key, values)
  local flat, n = {false, false, false, false, false, false}, 0
  for field, value in next, values do
    flat[n + 1], flat[n + 2], n = field, value, n + 2
  end
  for first = 1, n, 4000 do -- `unpack` fails at 8,000 values.
    call('HSET', key, unpack(flat, first, n < first + 3999 and n or first + 3999))
  end
end

local clock = call('TIME')
local seconds, microseconds = clock[1] + 0, clock[2] + 0
local now = seconds + microseconds / 1e6

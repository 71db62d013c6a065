-- The ledger, by the rules of `rules._Write`. Reads and writes are gathered into few commands.

local held, written, records, opened, dead = {}, {}, {}, {}, {}

-- The positive little-endian double that begins a key.
local function issued_at(key)
  local a, b, c, d, e, f, g, h = string.byte(key, 1, 8)
  local mantissa = ((((((g % 16 + 16) * 256 + f) * 256 + e) * 256 + d) * 256 + c) * 256 + b) * 256 + a
  return mantissa * 2 ^ (h * 16 + math.floor(g / 16) - 1075)
end

local function fetch(keys)
  local missing = {}
  for _, key in ipairs(keys) do
    if held[key] == nil then missing[#missing + 1] = key end
  end
  if #missing > 0 then
    for i, value in ipairs(redis.call('HMGET', LEDGER, unpack(missing))) do
      held[missing[i]] = value
    end
  end
end

local function put(key, value)
  held[key], written[key] = value, value
end

local function is(value, tag)
  return value and string.sub(value, 1, 1) == tag
end

local function record(key, bytes)
  records[#records + 1] = bytes
  put(key, 't')
end

local function open(key, ticket)
  if not held[key] and issued_at(key) <= meta.buried then
    set('late', meta.late + 1)
  elseif not held[key] then
    put(key, 'o' .. ticket)
    opened[#opened + 1] = key
    set('open', meta.open + 1)
    set('opened', meta.opened + 1)
  elseif is(held[key], 'p') then
    record(key, ticket .. string.sub(held[key], 2))
  end
end

local function settle(key, keyed)
  local value = held[key]
  if is(value, 'o') then
    record(key, string.sub(value, 2) .. string.sub(keyed, 17))
    set('open', meta.open - 1)
    return 'a'
  elseif not value and issued_at(key) > meta.buried then
    put(key, 'p' .. string.sub(keyed, 17))
    dead[#dead + 1] = key
    return 'q'
  elseif not value or issued_at(key) <= now - meta.wait then
    set('late', meta.late + 1)
    return 'l'
  end
  set('duplicate', meta.duplicate + 1)
  return 'd'
end

local function cutoff()
  local gap = meta.last_call > 0 and now - meta.last_call > math.min(meta.wait, GAP_SECONDS)
  if gap and now >= meta.grace_ends then
    set('gap_began', meta.last_call)
    set('grace_ends', now + math.min(meta.wait, GRACE_SECONDS))
  end
  return (now >= meta.grace_ends and now or meta.gap_began) - meta.wait
end

-- Returns how many pending keys it is done with, and whether more are due.
local function expire(due, budget)
  local done, page = 0, 2 -- Most exchanges stop at the first or second key.
  while true do
    local keys = redis.call('LRANGE', PENDING, done, done + page - 1)
    fetch(keys)
    for _, key in ipairs(keys) do
      local stays = is(held[key], 'o') and issued_at(key) > due
      if stays or done == budget then
        set('oldest', string.sub(key, 1, 8))
        return done, not stays
      end
      if is(held[key], 'o') then
        record(key, string.sub(held[key], 2) .. meta.unanswered)
        set('open', meta.open - 1)
      end
      dead[#dead + 1] = key
      done = done + 1
    end
    if #keys < page then
      set('oldest', NEVER)
      return done, false
    end
    page = math.min(4 * page, budget + 1 - done)
  end
end

local function bury(due, budget)
  if now < meta.bury_at then return end
  local keys = {}
  for _, item in ipairs(redis.call('LRANGE', GRAVES, 0, budget - 1)) do
    local time = issued_at(item)
    if time > due then break end
    keys[#keys + 1] = string.sub(item, -16)
    set('buried', math.max(meta.buried, time))
  end
  if #keys > 0 then
    redis.call('HDEL', LEDGER, unpack(keys))
    redis.call('LTRIM', GRAVES, #keys, -1)
  end
  -- A tombstone that stays a little longer changes no answer, so they go in batches.
  if #keys < budget then set('bury_at', now + math.min(meta.wait, 1)) end
end

-- Apply what has been opened and settled, and tidy up. Returns whether more are due.
local function commit(budget)
  local due = cutoff()
  if #opened > 0 then redis.call('RPUSH', PENDING, unpack(opened)) end
  local done, backlog = expire(due, budget)
  if done > 0 then redis.call('LTRIM', PENDING, done, -1) end
  if #dead > 0 then redis.call('RPUSH', GRAVES, unpack(dead)) end
  save_changes(LEDGER, written)
  bury(due, budget)
  return backlog
end

-- The ledger, by the rules of `rules._Write`. Reads and writes are gathered into few commands.

local byte, sub = string.byte, string.sub
local OPEN, PARKED = 111, 112 -- The first byte of a value: 'o' and 'p'.
local held, written, records, opened, dead = {}, {}, {}, {}, {}
local oldest_settled = false

-- The positive little-endian double that begins a key.
local function issued_at(key)
  local a, b, c, d, e, f, g, h = byte(key, 1, 8)
  local mantissa = ((((((g % 16 + 16) * 256 + f) * 256 + e) * 256 + d) * 256 + c) * 256 + b) * 256 + a
  return mantissa * 2 ^ (h * 16 + (g - g % 16) / 16 - 1075)
end

local function fetch(keys)
  if #keys == 0 then return end
  local values = call('HMGET', LEDGER, unpack(keys))
  for i = 1, #keys do held[keys[i]] = held[keys[i]] or values[i] end
end

local function record(key, bytes)
  records[#records + 1], held[key], written[key] = bytes, 't', 't'
end

local function open(key, ticket)
  local value = held[key]
  if not value and issued_at(key) <= meta.buried then
    set('late', meta.late + 1)
  elseif not value then
    value = 'o' .. ticket
    opened[#opened + 1], held[key], written[key] = key, value, value
    set('open', meta.open + 1)
    set('opened', meta.opened + 1)
  elseif byte(value) == PARKED then
    record(key, ticket .. sub(value, 2))
  end
end

local function settle(key, keyed)
  local value = held[key]
  if value and byte(value) == OPEN then
    record(key, sub(value, 2) .. sub(keyed, 17))
    set('open', meta.open - 1)
    oldest_settled = oldest_settled or sub(key, 1, 8) == meta.oldest
    return 'a'
  elseif not value and issued_at(key) > meta.buried then
    value = 'p' .. sub(keyed, 17)
    dead[#dead + 1], held[key], written[key] = key, value, value
    return 'q'
  elseif not value or issued_at(key) <= now - meta.wait then
    set('late', meta.late + 1)
    return 'l'
  end
  set('duplicate', meta.duplicate + 1)
  return 'd'
end

-- Move on to the oldest decision that may stay open. True if the budget ran out first.
local function expire(due, budget)
  local done, page, backlog = 0, 2, nil -- Most exchanges stop at the first or second key.
  while backlog == nil do
    local keys = call('LRANGE', PENDING, done, done + page - 1)
    if meta.open > 0 then fetch(keys) end
    for i = 1, #keys do
      local key = keys[i]
      local is_open = held[key] and byte(held[key]) == OPEN
      local stays = is_open and issued_at(key) > due
      if stays or done == budget then
        set('oldest', sub(key, 1, 8))
        backlog = not stays
        break
      elseif is_open then
        record(key, sub(held[key], 2) .. rare('unanswered'))
        set('open', meta.open - 1)
      end
      dead[#dead + 1], done = key, done + 1
    end
    if backlog == nil and #keys < page then
      set('oldest', NEVER)
      backlog = false
    end
    page = math.min(4 * page, budget + 1 - done)
  end
  if done > 0 then call('LTRIM', PENDING, done, '-1') end
  return backlog
end

-- Apply what has been opened and settled, and tidy up. Returns whether more are due.
local function commit(budget)
  local silence = now - meta.last_call
  if meta.last_call > 0 and now >= meta.grace_ends and (silence > meta.wait or silence > GAP_SECONDS) then
    set('gap_began', meta.last_call)
    set('grace_ends', now + math.min(meta.wait, GRACE_SECONDS))
  end
  if silence > TICK or silence < 0 then set('last_call', now) end
  local due = (now >= meta.grace_ends and now or rare('gap_began')) - meta.wait

  if #opened > 0 then
    call('RPUSH', PENDING, unpack(opened))
    if meta.oldest == NEVER then
      set('oldest', sub(opened[1], 1, 8))
      oldest_settled = #records > 0
    end
  end
  -- The queue is read only if its head has changed or is due, or the last sweep was cut short.
  local sweep = oldest_settled or meta.sweeping > 0 or issued_at(meta.oldest) <= due
  local backlog = sweep and expire(due, budget)
  set('sweeping', backlog and 1 or 0)
  if #dead > 0 then call('RPUSH', GRAVES, unpack(dead)) end
  save_changes(LEDGER, written)
  if now < meta.bury_at then return backlog end

  local keys = {}
  for _, item in ipairs(call('LRANGE', GRAVES, 0, budget - 1)) do
    if issued_at(item) > due then break end
    keys[#keys + 1] = sub(item, -16)
    set('buried', math.max(meta.buried, issued_at(item)))
  end
  if #keys > 0 then
    call('HDEL', LEDGER, unpack(keys))
    call('LTRIM', GRAVES, #keys, -1)
  end
  -- A tombstone that stays a little longer changes no answer, so they go in batches.
  if #keys < budget then set('bury_at', now + math.min(meta.wait, 1)) end
  return backlog
end

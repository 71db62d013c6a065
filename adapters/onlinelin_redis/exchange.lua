-- One request, as in `rules.exchange`. A script cannot roll back, so every check comes first.

local DONE, BEHIND, REPLACED = 0, 1, 2
local generation, position, witness, seen = ARGV[1], tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4])
local epoch, fresh, request, control, snapshot = tonumber(ARGV[5]), ARGV[6] == '1', ARGV[7], ARGV[8], ARGV[9]
local unknown, tickets, FIRST = tonumber(ARGV[10]), tonumber(ARGV[11]), 11

if meta.layout == 0 then return {} end
if meta.layout ~= LAYOUT then return {meta.layout} end
-- Eviction takes one key at a time.
if meta.open > 0 and redis.call('EXISTS', LEDGER, PENDING) < 2 then return {} end

-- Read the log or the snapshot, whichever is less. Either way, `log` begins with a witness.
local replaced = generation ~= meta.generation or position > meta.head or seen > meta.opened
local start, state, log = position, '', nil
if not replaced then
  local near = meta.snapshot_at - position <= meta.snapshot_size
  local found = read(position - 8, near and meta.head or position)
  replaced = found and string.sub(found, 1, 8) ~= witness
  log = near and not replaced and found
end
if not log then
  start, state, log = meta.snapshot_at, redis.call('GET', SNAPSHOT), read(meta.snapshot_at - 8, meta.head)
  if not (state and log) then return {} end
end

local keys = {}
for i = FIRST + 1, #ARGV do keys[i - FIRST] = string.sub(ARGV[i], 1, 16) end
fetch(keys)
local named = request ~= '' and not replaced and redis.call('HGET', LEDGER, request)

local function behind()
  if tickets > 0 and held[keys[1]] then return false end
  return (epoch ~= -1 and epoch ~= meta.epoch) or (fresh and (
    meta.head - position > MOST_LAG
    or math.abs(now - issued_at(keys[1])) > math.min(meta.wait / 2, GAP_SECONDS)))
end

local verdict = replaced and REPLACED or not named and behind() and BEHIND or DONE
local writing = verdict == DONE and not named
if writing then
  -- A full or read-only server refuses the first write. A request that only reads still works.
  local refusal = redis.pcall('HSET', META, 'last_call', seconds .. string.format('.%06d', microseconds))
  if type(refusal) == 'table' then
    if #keys > 0 or control ~= '' then return refusal end
    writing = false
  end
end

local outcomes, backlog, wants_snapshot = {}, false, false
if writing then
  set('unknown', meta.unknown + unknown)
  for i = 1, tickets do open(keys[i], ARGV[FIRST + i]) end
  if request ~= '' then
    put(request, 'n' .. ARGV[FIRST + 1])
    dead[#dead + 1] = string.sub(keys[1], 1, 8) .. request
  end
  for i = tickets + 1, #keys do outcomes[i - tickets] = settle(keys[i], ARGV[FIRST + i]) end
  backlog = commit(SWEEP + tickets + #keys)
  if #records > 0 then log = log .. append('r', table.concat(records)) end
  if control ~= '' then
    log = log .. append('c', control)
    set('epoch', meta.epoch + 1)
  end
  wants_snapshot = meta.head - meta.asked_at > math.max(SNAPSHOT_EVERY, meta.snapshot_size)
  if wants_snapshot then set('asked_at', meta.head) end
  if snapshot ~= '' and position > meta.snapshot_at then
    redis.call('SET', SNAPSHOT, snapshot)
    set('snapshot_size', #snapshot)
    set('snapshot_at', position)
    if position - redis.call('HGET', META, 'checkpoint_at') > meta.retention / MOST_CHECKPOINTS then
      redis.call('XADD', CHECKPOINTS, string.format('%.0f-0', position), 'snapshot', snapshot)
      set('checkpoint_at', position)
    end
    trim(math.min(position, meta.head - meta.retention))
  end
  save_changes(META, changes)
end

return {
  verdict, meta.generation, meta.head, meta.opened, seconds * 1e6 + microseconds, start, state, log,
  table.concat(outcomes), named and string.sub(named, 2) or '', meta.open, meta.oldest,
  meta.duplicate, meta.late, meta.unknown, backlog and 1 or 0, wants_snapshot and 1 or 0,
}

-- One request, as in `rules.exchange`. A script cannot roll back, so every check comes first.
-- A full or read-only server refuses only a script's first write, and then nothing has changed.

local DONE, BEHIND, REPLACED, FIRST = 0, 1, 2, 11
local generation, position, witness, seen, epoch, fresh, request, control, snapshot, unknown, tickets =
  unpack(ARGV, 1, FIRST)
position, epoch, tickets = position + 0, epoch + 0, tickets + 0

-- Eviction takes one key at a time.
if meta.open > 0 and call('EXISTS', LEDGER, PENDING) < 2 then return {} end

-- Read the log or the snapshot, whichever is less. Either way, `log` begins with a witness.
local replaced = generation ~= meta.generation or position > meta.head or seen + 0 > meta.opened
local start, state, log = position, '', nil
if not replaced then
  local near = meta.snapshot_at - position <= meta.snapshot_size
  local found = read(position - 8, near and meta.head or position)
  replaced = found and sub(found, 1, 8) ~= witness
  log = near and not replaced and found
end
if not log then
  start, state, log = meta.snapshot_at, call('GET', SNAPSHOT), read(meta.snapshot_at - 8, meta.head)
  if not (state and log) then return {} end
end

local keys = {}
for i = FIRST + 1, #ARGV do keys[i - FIRST] = sub(ARGV[i], 1, 16) end
fetch(keys)
local named = request ~= '' and not replaced and call('HGET', LEDGER, request)
local behind = not (tickets > 0 and held[keys[1]]) and (
  (epoch ~= -1 and epoch ~= meta.epoch) or (fresh == '1' and (
    meta.head - position > MOST_LAG
    or math.abs(now - issued_at(keys[1])) > math.min(meta.wait / 2, GAP_SECONDS))))

local verdict = replaced and REPLACED or not named and behind and BEHIND or DONE
local writing = verdict == DONE and not named
if writing and #keys == 0 and control == '' then -- A request that only reads works on any server.
  writing = type(redis.pcall('HSET', META, 'layout', LAYOUT)) ~= 'table'
end

local outcomes, backlog, wants_snapshot = {}, false, false
if writing then
  if unknown ~= '0' then set('unknown', meta.unknown + unknown) end
  for i = 1, tickets do open(keys[i], ARGV[FIRST + i]) end
  if request ~= '' then
    written[request] = 'n' .. ARGV[FIRST + 1]
    dead[#dead + 1] = sub(keys[1], 1, 8) .. request
  end
  for i = tickets + 1, #keys do outcomes[i - tickets] = settle(keys[i], ARGV[FIRST + i]) end
  -- A deletion would be let through, and every write after it, so a sweep must not come first.
  if #opened == 0 then save_changes(LEDGER, written); written = {} end
  backlog = commit(SWEEP + tickets + #keys)
  if #records > 0 then log = log .. append('r', table.concat(records)) end
  if control ~= '' then
    log = log .. append('c', control)
    set('epoch', meta.epoch + 1)
  end
  wants_snapshot = meta.head - meta.asked_at > math.max(SNAPSHOT_EVERY, meta.snapshot_size)
  if wants_snapshot then set('asked_at', meta.head) end
  if snapshot ~= '' and position > meta.snapshot_at then
    call('SET', SNAPSHOT, snapshot)
    set('snapshot_size', #snapshot)
    set('snapshot_at', position)
    if position - rare('checkpoint_at') > rare('retention') / MOST_CHECKPOINTS then
      call('XADD', CHECKPOINTS, string.format('%.0f-0', position), 'snapshot', snapshot)
      set('checkpoint_at', position)
    end
    local kept = string.format('%.0f', math.max(math.min(position, meta.head - rare('retention')), 0))
    call('XTRIM', ARCHIVE, 'MINID', kept)
    call('XTRIM', CHECKPOINTS, 'MINID', kept)
  end
  save_changes(META, changes)
end

return {
  verdict, meta.generation, meta.head, meta.opened, seconds * 1e6 + microseconds, start, state, log,
  table.concat(outcomes), named and sub(named, 2) or '', meta.open, meta.oldest,
  meta.duplicate, meta.late, meta.unknown, backlog and 1 or 0, wants_snapshot and 1 or 0,
}

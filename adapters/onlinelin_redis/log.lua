-- The log. Its end is one string, so catching up costs one copy however many entries that is.
-- Older parts are segments in a stream, each under the position at which it ends.

local function uint32(n)
  local floor = math.floor
  return string.char(n % 256, floor(n / 256) % 256, floor(n / 65536) % 256, floor(n / 16777216))
end

-- The log from `start` to `stop`, or nil if it is not all there.
local function read(start, stop)
  local pieces, at = {}, start
  while at < stop and at < meta.tail_at do
    local segment = redis.call('XRANGE', ARCHIVE, string.format('%.0f', at + 1), '+', 'COUNT', 1)[1]
    if not segment then return nil end
    local ends, data = tonumber(string.match(segment[1], '%d+')), segment[2][2]
    if ends - #data > at then return nil end
    pieces[#pieces + 1] = string.sub(data, at - ends, math.min(stop - ends, 0) - 1)
    at = ends
  end
  if at < stop then
    pieces[#pieces + 1] = redis.call('GETRANGE', TAIL, at - meta.tail_at, stop - meta.tail_at - 1)
  end
  local log = table.concat(pieces)
  return #log == stop - start and log or nil
end

local function append(kind, body)
  if meta.head - meta.tail_at > SEGMENT then
    redis.call('XADD', ARCHIVE, string.format('%.0f-0', meta.head), 'log', redis.call('GET', TAIL))
    redis.call('DEL', TAIL)
    set('tail_at', meta.head)
  end
  local entry = uint32(#body) .. kind .. uint32(meta.open) .. meta.oldest .. body
    .. uint32(seconds) .. uint32(microseconds)
  redis.call('APPEND', TAIL, entry)
  set('head', meta.head + #entry)
  return entry
end

local function trim(position)
  for _, stream in ipairs({ARCHIVE, CHECKPOINTS}) do
    redis.call('XTRIM', stream, 'MINID', string.format('%.0f', math.max(position, 0)))
  end
end

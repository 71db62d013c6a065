-- The log. Its end is one string, so catching up costs one copy however many entries that is.
-- Older parts are segments in a stream, each under the position at which it ends.

local function uint32(n)
  local a, b, c = n % 0x100, n % 0x10000, n % 0x1000000
  return string.char(a, (b - a) / 0x100, (c - b) / 0x10000, (n - c) / 0x1000000 % 0x100)
end

-- The log from `start` to `stop`, or nil if it is not all there.
local function read(start, stop)
  local log, at = '', start
  while at < stop and at < meta.tail_at do
    local segment = call('XRANGE', ARCHIVE, string.format('%.0f', at + 1), '+', 'COUNT', 1)[1]
    if not segment then return nil end
    local ends, data = tonumber(string.match(segment[1], '%d+')), segment[2][2]
    if ends - #data > at then return nil end
    log, at = log .. string.sub(data, at - ends, math.min(stop - ends, 0) - 1), ends
  end
  if at < stop then
    local last = stop == meta.head and '-1' or stop - meta.tail_at - 1
    log = log .. call('GETRANGE', TAIL, at - meta.tail_at, last)
  end
  return #log == stop - start and log or nil
end

local function append(kind, body)
  if meta.head - meta.tail_at > SEGMENT then
    call('XADD', ARCHIVE, string.format('%.0f-0', meta.head), 'log', call('GET', TAIL))
    call('DEL', TAIL)
    set('tail_at', meta.head)
  end
  local entry = uint32(#body) .. kind .. uint32(meta.open) .. meta.oldest .. body
    .. uint32(seconds) .. uint32(microseconds)
  call('APPEND', TAIL, entry)
  set('head', meta.head + #entry)
  return entry
end

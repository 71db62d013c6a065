-- The rest of the segment that holds a position, or the first that is left after it.

local start = math.max(tonumber(ARGV[1]), 8)
local segment = call('XRANGE', ARCHIVE, string.format('%.0f', start + 1), '+', 'COUNT', 1)[1]
local stop, begins = meta.head, meta.tail_at
if segment then
  stop = tonumber(string.match(segment[1], '%d+'))
  begins = stop - #segment[2][2]
end
start = math.max(start, begins)
return {start, read(start, stop) or ''}

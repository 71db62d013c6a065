-- Start a learner, unless one has the name. Safe to send twice.

local generation, snapshot, epoch, wait, unanswered, retention, replace = unpack(ARGV)

if redis.call('HGET', META, 'generation') == generation then return 1 end
if replace == '0' and redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end

-- A full server refuses a script only at its first write, so that must not be the deletion.
redis.call('HSET', META, 'layout', redis.call('HGET', META, 'layout') or LAYOUT)
redis.call('UNLINK', unpack(KEYS))
redis.call('SET', SNAPSHOT, snapshot)
redis.call('XADD', CHECKPOINTS, '8-0', 'snapshot', snapshot)
redis.call('SET', TAIL, generation)
redis.call('HSET', META,
  'layout', LAYOUT, 'generation', generation, 'epoch', epoch, 'wait', wait,
  'unanswered', unanswered, 'retention', retention, 'snapshot_size', #snapshot,
  'head', 8, 'snapshot_at', 8, 'asked_at', 8, 'checkpoint_at', 8)
return 1

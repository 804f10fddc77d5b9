package statement

// Script is a Lua script. Traces show its name in place of its SHA-1 digest.
type Script struct{ Name, Parameters, Source string }

// The lock scripts keep the data and the rules of Redisson's. A request never takes its lock twice,
// so the hold count is always 1. An acquire returns {held, token or ttl}.
var (
	releasePlain = newScript("release-plain", "KEYS: lock. ARGV: owner.", `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])`)

	renewPlain = newScript("renew-plain", "KEYS: lock. ARGV: owner, lease.", `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)

	acquireHash = newScript("acquire-hash", "KEYS: lock, and for a fenced lock its token. ARGV: owner, lease.", `
if redis.call('EXISTS', KEYS[1]) == 1 then return {0, redis.call('PTTL', KEYS[1])} end
redis.call('HINCRBY', KEYS[1], ARGV[1], 1)
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return {1, KEYS[2] and redis.call('INCR', KEYS[2]) or 0}`)

	releaseHash = newScript("release-hash", "KEYS: lock. ARGV: owner, channel.", `
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then return 0 end
redis.call('DEL', KEYS[1])
redis.call('PUBLISH', ARGV[2], 0)
return 1`)

	renewHash = newScript("renew-hash", "KEYS: lock. ARGV: owner, lease.", `
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)

	acquireFair = newScript("acquire-fair", "KEYS: lock, queue, deadlines. ARGV: owner, now, lease, wait.", dropExpiredWaiters+`
local wait = tonumber(ARGV[4])
if redis.call('EXISTS', lock) == 0 and (not head or head == owner) then
  if head then
    redis.call('LPOP', queue)
    redis.call('ZREM', deadlines, owner)
  end
  for _, waiter in ipairs(redis.call('ZRANGE', deadlines, 0, -1)) do
    redis.call('ZINCRBY', deadlines, -wait, waiter)
  end
  redis.call('HSET', lock, owner, 1)
  redis.call('PEXPIRE', lock, ARGV[3])
  return {1, 0}
end
local ttl = redis.call('PTTL', lock)
if redis.call('ZSCORE', deadlines, owner) then return {0, math.max(0, ttl)} end
if head then ttl = redis.call('ZSCORE', deadlines, redis.call('LINDEX', queue, -1)) - now end
redis.call('ZADD', deadlines, now + ttl + wait, owner)
redis.call('RPUSH', queue, owner)
return {0, ttl}`)

	releaseFair = newScript("release-fair", "KEYS: lock, queue, deadlines. ARGV: owner, now, channel.", dropExpiredWaiters+`
local held = redis.call('HEXISTS', lock, owner)
if held == 1 then redis.call('DEL', lock) end
if head and redis.call('EXISTS', lock) == 0 then redis.call('PUBLISH', ARGV[3] .. ':' .. head, 0) end
return held`)

	leaveFair = newScript("leave-fair", "KEYS: lock, queue, deadlines. ARGV: owner, wait.", `
local behind = false
for _, waiter in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
  if behind then redis.call('ZINCRBY', KEYS[3], -ARGV[2], waiter) end
  behind = behind or waiter == ARGV[1]
end
redis.call('ZREM', KEYS[3], ARGV[1])
return redis.call('LREM', KEYS[2], 0, ARGV[1])`)

	takeTicket = newScript("take-ticket", "KEYS: stock. It returns the stock that it found, or -1 if the key does not exist.", `
local stock = tonumber(redis.call('GET', KEYS[1]) or -1)
if stock > 0 then redis.call('DECR', KEYS[1]) end
return stock`)

	returnTicket = newScript("return-ticket", "KEYS: stock. A key that does not exist is not created, or it would look like a sale with one ticket.", `
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
return redis.call('INCR', KEYS[1])`)

	takeItem = newScript("take-item", "KEYS: stock, a hash with the initial stock and that of each item that has been taken. ARGV: item. It returns the stock that it found.", `
local stock = tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or redis.call('HGET', KEYS[1], '`+InitialStockField+`') or -1)
if stock > 0 then redis.call('HSET', KEYS[1], ARGV[1], stock - 1) end
return stock`)

	returnItem = newScript("return-item", "KEYS: stock. ARGV: item.", `
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then return 0 end
return redis.call('HINCRBY', KEYS[1], ARGV[1], 1)`)

	readStock = newScript("read-stock", "KEYS: stock. It returns -1 if the key does not exist.", `return tonumber(redis.call('GET', KEYS[1]) or -1)`)
)

// InitialStockField is the field of the initial stock, in the hash of a sale with several items.
const InitialStockField = "initial"

func newScript(name, parameters, source string) *Script { return &Script{name, parameters, source} }

// ListScripts lists every script.
func ListScripts() []*Script {
	return []*Script{
		releasePlain, renewPlain, acquireHash, releaseHash, renewHash, acquireFair, releaseFair, leaveFair, takeTicket, returnTicket,
		takeItem, returnItem, readStock,
	}
}

const dropExpiredWaiters = `
local lock, queue, deadlines, owner, now = KEYS[1], KEYS[2], KEYS[3], ARGV[1], tonumber(ARGV[2])
local head = redis.call('LINDEX', queue, 0)
while head and tonumber(redis.call('ZSCORE', deadlines, head)) <= now do
  redis.call('LPOP', queue)
  redis.call('ZREM', deadlines, head)
  head = redis.call('LINDEX', queue, 0)
end`

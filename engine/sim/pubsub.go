package sim

import (
	"slices"
	"time"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// subscriber is one instance's pub/sub connection.
type subscriber struct {
	redis    *redis
	listener backend.Listener
	// subscribedAt is when the server processed each SUBSCRIBE. Earlier messages are not delivered.
	subscribedAt map[strategies.Channel]time.Duration
}

// Listen implements backend.Runtime.
func (rt *simRuntime) Listen(listener backend.Listener) backend.Subscriber {
	s := &subscriber{&rt.redis, listener, map[strategies.Channel]time.Duration{}}
	rt.redis.subscribers = append(rt.redis.subscribers, s)
	return s
}

func (s *subscriber) Subscribe(channel strategies.Channel) {
	rt := s.redis.runtime
	call := rt.sampleLatency(redisCommandCall, rt.now)
	s.subscribedAt[channel] = rt.now + call.request + rt.networkDelay
	rt.scheduleAt(s.subscribedAt[channel]+call.response+rt.networkDelay, func() { s.listener.Subscribed(channel) })
}

func (s *subscriber) Unsubscribe(channel strategies.Channel) { delete(s.subscribedAt, channel) }

func (s *subscriber) Close() {
	s.redis.subscribers = slices.DeleteFunc(s.redis.subscribers, func(other *subscriber) bool { return other == s })
}

// publish sends a message together with the publisher's reply, and returns that reply's delay. The client handles them
// sequentially. Their order decides who acquires the lock, and depends on the waiters' idle time since acquiredAt.
func (r *redis) publish(channel strategies.Channel, acquiredAt, reply time.Duration) time.Duration {
	rt, profile := r.runtime, &r.runtime.backend.profile
	script := rt.costs[redisScriptCall]
	scriptLatency := time.Duration(script.request + script.response)

	// Redis writes to its subscribers in a fixed order, the newest first, which favours one instance.
	var newest *subscriber
	for _, s := range r.subscribers {
		if s.isSubscribed(channel) && (newest == nil || s.subscribedAt[channel] >= newest.subscribedAt[channel]) {
			newest = s
		}
	}
	if newest == nil {
		return reply
	}
	messageDelay, inOrder := reply, rt.sampleUniform() < profile.MessageOrder
	if coldFraction := ComputeColdFraction(rt.now-acquiredAt-rt.warmPeriod, rt.coldHalfTime); rt.sampleUniform() < (1-coldFraction)*profile.MessageFirst+coldFraction*profile.MessageFirstCold {
		reply += scriptLatency
	} else {
		messageDelay += 2 * scriptLatency
	}
	for _, s := range r.subscribers {
		if s.isSubscribed(channel) {
			delay := messageDelay + time.Duration(float64(scriptLatency)*rt.sampleUniform()/2)
			if inOrder && s != newest {
				delay += scriptLatency
			}
			rt.scheduleAt(rt.now+delay, func() { s.listener.Message(channel) })
		}
	}
	return reply
}

func (s *subscriber) isSubscribed(channel strategies.Channel) bool {
	since, subscribed := s.subscribedAt[channel]
	return subscribed && since <= s.redis.runtime.now
}

func (rt *simRuntime) scheduleAt(deadline time.Duration, deliver func()) {
	rt.Go(func(backend.Task) {
		rt.sleepFor(deadline - rt.now)
		deliver()
	})
}

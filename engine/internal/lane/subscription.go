package lane

import (
	"time"

	"lockscope/engine/backend"
	"lockscope/engine/config"
	"lockscope/engine/metrics"
	"lockscope/strategies"
)

// subscriptions is an instance's reference-counted pub/sub state, as in Redisson: the
// first waiter subscribes, the last one unsubscribes, and a message is one permit.
type subscriptions struct {
	lane       *Lane
	subscriber backend.Subscriber
	channels   map[strategies.Channel]*channel
	dropsNext  bool
}

type channel struct {
	name           strategies.Channel
	referenceCount int
	isConfirmed    bool
	confirmation   semaphore
	messages       semaphore
}

func (s *subscriptions) connect() {
	if s.subscriber == nil {
		s.subscriber, s.channels = s.lane.Runtime.Listen(s), map[strategies.Channel]*channel{}
	}
}

func (s *subscriptions) retain(name strategies.Channel) *channel {
	s.connect()
	c := s.channels[name]
	if c == nil {
		c = &channel{name: name}
		s.channels[name] = c
		s.subscriber.Subscribe(name)
	}
	c.referenceCount++
	return c
}

func (s *subscriptions) release(c *channel) {
	if c.referenceCount--; c.referenceCount == 0 {
		delete(s.channels, c.name)
		s.subscriber.Unsubscribe(c.name)
	}
}

func (s *subscriptions) close() {
	if s.subscriber != nil {
		s.subscriber.Close()
	}
}

// Subscribed implements backend.Listener.
func (s *subscriptions) Subscribed(name strategies.Channel) {
	if c := s.channels[name]; c != nil {
		c.isConfirmed = true
		c.confirmation.releaseAll()
	}
}

// Message implements backend.Listener.
func (s *subscriptions) Message(name strategies.Channel) {
	if s.dropsNext {
		s.dropsNext = false
		s.lane.faults.takePending(config.DropMessage)
		if name.Owner != 0 { // a fair lock's message goes to one instance only
			s.lane.faults.setDropsNext(false)
		}
		return
	}
	if c := s.channels[name]; c != nil {
		c.messages.release(1)
	}
}

// subscription is one attempt's reference to a channel.
type subscription struct {
	attempt *attempt
	channel *channel
}

func (a *attempt) Subscribe(name strategies.Channel, timeout time.Duration) (strategies.Subscription, error) {
	if a.cancelReason != nil {
		return nil, a.cancelReason
	}
	c := a.instance.subscriptions.retain(name)
	if a.subscription = (subscription{a, c}); c.referenceCount == 1 {
		a.counts[metrics.RedisCalls] += 2 // this SUBSCRIBE and its UNSUBSCRIBE
	}
	if !c.isConfirmed {
		if err := a.acquire(&c.confirmation, strategies.OnNetwork, timeout, strategies.WaitTimeout); err != nil {
			a.subscription.Close()
			return nil, err
		}
	}
	return &a.subscription, nil
}

func (s *subscription) Wait(timeout time.Duration) error {
	return s.attempt.acquire(&s.channel.messages, strategies.WaitingForLock, timeout, nil)
}

func (s *subscription) Close() { s.attempt.instance.subscriptions.release(s.channel) }

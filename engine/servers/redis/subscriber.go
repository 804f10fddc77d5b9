package redis

import (
	"errors"
	"io"
	"time"

	"github.com/redis/go-redis/v9"

	"lockscope/engine/backend"
	"lockscope/strategies"
)

// subscriber is one instance's pub/sub connection: a task that writes to it, and one that reads.
type subscriber struct {
	client   *Client
	listener backend.Listener
	pubsub   *redis.PubSub
	channels map[string]strategies.Channel

	pendingCommands []func() error
	writer          backend.Task
	closed          bool
}

// Listen opens a pub/sub connection.
func (c *Client) Listen(listener backend.Listener) backend.Subscriber {
	s := &subscriber{client: c, listener: listener, pubsub: c.server.client.Subscribe(c.ctx), channels: map[string]strategies.Channel{}}
	c.scheduler.Go(s.writeCommands)
	c.scheduler.Go(s.readMessages)
	return s
}

func (s *subscriber) formatChannel(channel strategies.Channel) string {
	return s.client.getKeys(channel.Sale).getLockKeys(channel.Key).FormatChannel(channel.Owner)
}

func (s *subscriber) Subscribe(channel strategies.Channel) {
	name := s.formatChannel(channel)
	s.channels[name] = channel
	s.pendingCommands = append(s.pendingCommands, func() error { return s.pubsub.Subscribe(s.client.ctx, name) })
	s.wakeWriter()
}

func (s *subscriber) Unsubscribe(channel strategies.Channel) {
	name := s.formatChannel(channel)
	delete(s.channels, name)
	s.pendingCommands = append(s.pendingCommands, func() error { return s.pubsub.Unsubscribe(s.client.ctx, name) })
	s.wakeWriter()
}

func (s *subscriber) Close() {
	s.closed = true
	s.wakeWriter()
}

func (s *subscriber) wakeWriter() {
	if s.writer != nil {
		s.writer.Wake()
	}
}

func (s *subscriber) writeCommands(task backend.Task) {
	// This ends the reader too, also when the scheduler stops.
	defer func() { _ = s.client.scheduler.RunBlocking(s.pubsub.Close) }()
	for s.writer = task; !s.closed; {
		if len(s.pendingCommands) == 0 {
			task.Wait(backend.Forever)
			continue
		}
		// go-redis records the change even if sending fails, and repeats it when it reconnects.
		_ = s.client.scheduler.RunBlocking(s.pendingCommands[0])
		s.pendingCommands = s.pendingCommands[1:]
	}
}

func (s *subscriber) readMessages(task backend.Task) {
	const reconnectDelay = 100 * time.Millisecond
	for !s.closed {
		var name string
		var deliver func(strategies.Channel)
		err := s.client.scheduler.RunBlocking(func() error {
			received, err := s.pubsub.Receive(s.client.ctx)
			switch received := received.(type) {
			case *redis.Message:
				name, deliver = received.Channel, s.listener.Message
			case *redis.Subscription:
				if received.Kind == "subscribe" {
					name, deliver = received.Channel, s.listener.Subscribed
				}
			}
			return err
		})
		if channel, subscribed := s.channels[name]; subscribed {
			deliver(channel)
		}
		if err != nil && !s.closed {
			if !errors.Is(err, io.EOF) { // the server may close an idle connection
				s.client.subscribeErr = err
			}
			task.Wait(reconnectDelay)
		}
	}
}

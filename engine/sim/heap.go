package sim

import "time"

// event is a time at which a task resumes. It holds no pointer, so the garbage collector does not scan the heap.
type event struct {
	at time.Duration
	// sequence breaks ties, so that a run does not depend on the heap's layout. It also identifies stale events.
	sequence uint32
	task     int32
}

func (e event) isBefore(other event) bool {
	return e.at < other.at || e.at == other.at && int32(e.sequence-other.sequence) < 0
}

// eventHeap is a binary min-heap. container/heap would box every event.
type eventHeap []event

func (h *eventHeap) push(e event) {
	*h = append(*h, e)
	events := *h
	i := len(events) - 1
	for i > 0 && e.isBefore(events[(i-1)/2]) {
		events[i] = events[(i-1)/2]
		i = (i - 1) / 2
	}
	events[i] = e
}

func (h *eventHeap) pop() event {
	events := *h
	first, last := events[0], events[len(events)-1]
	events = events[:len(events)-1]
	*h = events
	if len(events) == 0 {
		return first
	}
	i := 0
	for child := 1; child < len(events); child = 2*i + 1 {
		if child+1 < len(events) && events[child+1].isBefore(events[child]) {
			child++
		}
		if !events[child].isBefore(last) {
			break
		}
		events[i] = events[child]
		i = child
	}
	events[i] = last
	return first
}

package lane

// list is an intrusive doubly linked list. container/list
// would allocate for each of the several waits in a purchase.
type list[T comparable] struct {
	first, last *node[T]
	length      int
}

type node[T comparable] struct {
	previous, next *node[T]
	value          T
}

func (l *list[T]) pushBack(n *node[T], value T) {
	n.previous, n.next, n.value = l.last, nil, value
	if l.last == nil {
		l.first = n
	} else {
		l.last.next = n
	}
	l.last = n
	l.length++
}

func (l *list[T]) remove(n *node[T]) {
	if n.previous == nil {
		l.first = n.next
	} else {
		n.previous.next = n.next
	}
	if n.next == nil {
		l.last = n.previous
	} else {
		n.next.previous = n.previous
	}
	l.length--
}

func (l *list[T]) all(yield func(T) bool) {
	for n := l.first; n != nil; n = n.next {
		if !yield(n.value) {
			return
		}
	}
}

package sim

import (
	"slices"

	"lockscope/strategies"
)

// serializableMonitor models PostgreSQL's serializable snapshot isolation (Ports and Grittner, VLDB 2012) on rows.
//
// A transaction that reads a row has a read-write conflict out to each concurrent writer of that row. A pivot has a conflict
// in and a conflict out; it is aborted if the transaction on its out side commits first of the three.
type serializableMonitor struct {
	clock uint64                     // orders snapshots and commits
	open  []*serializableTransaction // in order of their snapshots
}

// serializableTransaction holds times on the monitor's clock; 0 is never.
type serializableTransaction struct {
	snapshotAt, preparedAt, finishedAt uint64
	// firstOutAt is the earliest preparedAt among the transactions that it has a conflict out to.
	firstOutAt  uint64
	conflictsIn []*serializableTransaction
	// isDoomed makes its next read, write or COMMIT fail. A rollback sets it too.
	isDoomed bool
}

func (m *serializableMonitor) advanceClock() uint64 {
	m.clock++
	return m.clock
}

func (m *serializableMonitor) begin() *serializableTransaction {
	t := &serializableTransaction{snapshotAt: m.advanceClock()}
	m.open = append(m.open, t)
	return t
}

// prepare is the check at COMMIT. After it the transaction cannot fail.
func (m *serializableMonitor) prepare(t *serializableTransaction) error {
	if !t.isDoomed {
		t.preparedAt = m.advanceClock()
		for _, reader := range t.conflictsIn {
			reader.recordCommittedOut(t)
		}
	}
	return t.getError()
}

func (m *serializableMonitor) finish(t *serializableTransaction) {
	t.finishedAt, t.isDoomed, t.conflictsIn = m.advanceClock(), t.preparedAt == 0, nil
	m.open = slices.DeleteFunc(m.open, func(other *serializableTransaction) bool { return other == t })
}

func (m *serializableMonitor) recordRead(t *serializableTransaction, r *postgresRowState) error {
	for _, writer := range r.writers {
		if t.overlaps(writer) {
			recordConflict(t, writer)
		}
	}
	r.readers = m.addTransaction(r.readers, t)
	return t.getError()
}

func (m *serializableMonitor) recordWrite(t *serializableTransaction, r *postgresRowState) error {
	// The row lock now protects what it read there.
	r.readers = slices.DeleteFunc(r.readers, func(reader *serializableTransaction) bool { return reader == t })
	for _, reader := range r.readers {
		if t.overlaps(reader) {
			recordConflict(reader, t)
		}
	}
	r.writers = m.addTransaction(r.writers, t)
	return t.getError()
}

// addTransaction also drops the transactions that overlap no open one.
func (m *serializableMonitor) addTransaction(list []*serializableTransaction, t *serializableTransaction) []*serializableTransaction {
	oldest := m.open[0]
	return append(slices.DeleteFunc(list, func(other *serializableTransaction) bool {
		return other == t || other != oldest && !oldest.overlaps(other)
	}), t)
}

// overlaps reports whether other can still commit, or did so after the snapshot of t.
func (t *serializableTransaction) overlaps(other *serializableTransaction) bool {
	return other != t && !other.isDoomed && (other.finishedAt == 0 || other.finishedAt > t.snapshotAt)
}

func recordConflict(reader, writer *serializableTransaction) {
	if writer.preparedAt != 0 {
		// If the writer is a pivot, it is too late to abort it.
		reader.isDoomed = reader.isDoomed || writer.firstOutAt != 0
		reader.recordCommittedOut(writer)
	} else if !slices.Contains(writer.conflictsIn, reader) {
		writer.conflictsIn = append(writer.conflictsIn, reader)
		writer.doomIfPivot()
	}
}

func (t *serializableTransaction) recordCommittedOut(writer *serializableTransaction) {
	if t.preparedAt == 0 && (t.firstOutAt == 0 || writer.preparedAt < t.firstOutAt) {
		t.firstOutAt = writer.preparedAt
		t.doomIfPivot()
	}
}

func (t *serializableTransaction) doomIfPivot() {
	t.isDoomed = t.isDoomed || t.firstOutAt != 0 && slices.ContainsFunc(t.conflictsIn, func(reader *serializableTransaction) bool {
		return !reader.isDoomed && (reader.preparedAt == 0 || reader.preparedAt >= t.firstOutAt)
	})
}

func (t *serializableTransaction) getError() error {
	if t.isDoomed {
		return strategies.SerializationFailure
	}
	return nil
}

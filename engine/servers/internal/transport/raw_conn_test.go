package transport

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
)

func openConnPair(t *testing.T) (client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, dialErr := net.Dial("tcp", listener.Addr().String())
	server, err = listener.Accept()
	if err := errors.Join(dialErr, err, listener.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return newRawConn(client), newRawConn(server)
}

func TestRawConnTransfersMoreThanItsBufferAndReturnsEOF(t *testing.T) {
	client, server := openConnPair(t)
	sent, failure := bytes.Repeat([]byte("0123456"), 2<<20), make(chan error)
	go func() {
		_, err := client.Write(sent)
		failure <- errors.Join(err, client.Close())
	}()
	got, err := io.ReadAll(server)
	if err := errors.Join(err, <-failure); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes: %v", len(got), len(sent), err)
	}
}

func TestClosingRawConnUnblocksRead(t *testing.T) {
	client, _ := openConnPair(t)
	go func() { _ = client.Close() }()
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

// pgx reads from two goroutines while it closes a connection.
func TestRawConnAllowsConcurrentCalls(t *testing.T) {
	const byteCount = 20_000
	client, server := openConnPair(t)
	var readers, writers sync.WaitGroup
	var counts [2][2]int // by reader and by value
	for index := range counts {
		writers.Go(func() {
			for range byteCount {
				if _, err := client.Write([]byte{byte(index)}); err != nil {
					t.Error(err)
				}
			}
		})
		readers.Go(func() {
			received, err := io.ReadAll(server)
			if err != nil {
				t.Error(err)
			}
			counts[index] = [2]int{bytes.Count(received, []byte{0}), bytes.Count(received, []byte{1})}
		})
	}
	writers.Wait()
	_ = client.Close()
	readers.Wait()
	if counts[0][0]+counts[1][0] != byteCount || counts[0][1]+counts[1][1] != byteCount {
		t.Errorf("the readers received %v, expected %d of each value in all", counts, byteCount)
	}
}

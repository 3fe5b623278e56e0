package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// A connection sends requests that were made beforehand, so that only the server's work is compared.
type connection struct {
	net.Conn

	url     *url.URL
	answers *bufio.Reader
}

func dial(address string) *connection {
	target := must(url.Parse(address))
	conn := must(net.Dial("tcp", target.Host))
	return &connection{conn, target, bufio.NewReader(conn)}
}

// post makes a request. The headers are whole lines.
func (c *connection) post(headers string, body []byte) []byte {
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		c.url.Path, c.url.Host, headers, len(body), body)
}

func (c *connection) exchange(request []byte) []byte {
	must(c.Write(request))
	response, err := http.ReadResponse(c.answers, nil)
	check(err)
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

// run returns each request's time in milliseconds. Every one must be allowed.
func (c *connection) run(requests [][]byte) (times []float64) {
	for _, request := range requests {
		start := time.Now()
		if answer := c.exchange(request); !bytes.Contains(answer, []byte(`"decision":"allow"`)) {
			check(fmt.Errorf("%s did not allow the call: %s", c.url, answer))
		}
		times = append(times, float64(time.Since(start))/float64(time.Millisecond))
	}
	return times
}

// driveHTTP starts the clock once every connection has its requests.
func driveHTTP(atOnce int, open func() (*connection, [][]byte)) load {
	var running sync.WaitGroup
	begin, times, failures := make(chan struct{}), make([][]float64, atOnce), make(chan any, atOnce)
	for i := range atOnce {
		c, requests := open()
		defer c.Close()
		running.Go(func() {
			defer func() { failures <- recover() }() // only the row's own goroutine can end the row
			<-begin
			times[i] = c.run(requests)
		})
	}
	start := time.Now()
	close(begin)
	running.Wait()
	elapsed, all := time.Since(start), slices.Concat(times...)
	for range atOnce {
		if failure := <-failures; failure != nil {
			panic(failure)
		}
	}
	return load{MedianMicroseconds: 1000 * median(all), Rate: float64(len(all)) / elapsed.Seconds()}
}

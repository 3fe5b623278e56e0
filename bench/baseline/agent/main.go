// Command agent is an A2A agent on the a2a-go SDK.
package main

import (
	"log"
	"net/http"
	"os"

	"github.com/toolgate/toolgate/internal/testkit/a2apeer"
)

func main() {
	log.Fatal(http.ListenAndServe(os.Args[1], a2apeer.Serve("http://"+os.Args[1])))
}

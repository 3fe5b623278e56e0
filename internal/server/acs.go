package server

import (
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/adapter/acs"
	"github.com/toolgate/toolgate/internal/trace"
)

// mountACS also starts the tracing of every other entry point.
func (s *Server) mountACS() error {
	tracer := trace.Watch(s.pipeline, s.notify)
	s.onShutdown(func() error {
		tracer.Close(2 * time.Second)
		return nil
	})
	guardian, err := acs.New(s.pipeline, acs.Options{Config: s.config.ACS, Tracer: tracer, HTTPS: strings.HasPrefix(s.URL, "https:"), Notify: s.notify})
	if err != nil {
		return err
	}
	s.handleOpen("/acs", guardian)
	s.announce("the ACS Guardian", "/acs")
	return nil
}

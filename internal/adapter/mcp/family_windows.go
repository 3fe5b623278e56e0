package mcp

import (
	"errors"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A family is a process and its descendants: here, a job that ends when its handle is closed,
// which also happens if toolgate itself is killed.
type family windows.Handle

func startFamily(cmd *exec.Cmd) (family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	var joining error
	err = cmd.Process.WithHandle(func(process uintptr) { joining = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	if err = errors.Join(err, joining); err != nil {
		return 0, errors.Join(err, cmd.Process.Kill(), windows.CloseHandle(job))
	}
	return family(job), nil
}

// Windows has no polite signal for a process without a console, so there is nothing to wait for.

func (f family) terminate()   {}
func (f family) isGone() bool { return true }
func (f family) kill()        { _ = windows.CloseHandle(windows.Handle(f)) }

package policy

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// platformSystemDir asks the system, since a user can set %ProgramData%.
func platformSystemDir() string {
	dir, err := windows.KnownFolderPath(windows.FOLDERID_ProgramData, 0)
	if err != nil {
		dir = `C:\ProgramData`
	}
	return filepath.Join(dir, "toolgate")
}

// administratorsOnly reports whether the path belongs to the administrators or the system.
// Below ProgramData, other users cannot change such a file unless they were given leave.
func administratorsOnly(path string, moved bool) bool {
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := security.Owner()
	return err == nil && (moved || owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) || owner.IsWellKnown(windows.WinLocalSystemSid))
}

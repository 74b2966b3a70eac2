/* Files on Windows that are their owner's alone. */
#include "base/win32/win32.h"

/* Windows puts a user's identifier after the struct that points to it. */
typedef struct user {
    TOKEN_USER token;
    BYTE identifier[SECURITY_MAX_SID_SIZE];
} user;

static bool find_user(user *self) {
    HANDLE token = NULL;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    DWORD size = 0;
    const bool is_found = GetTokenInformation(token, TokenUser, self, sizeof *self, &size);
    CloseHandle(token);
    return is_found;
}

/* A new file inherits nothing from its folder. Sharing nothing is the lock. */
static HANDLE open_for(PSID owner, const char *path, bool creates) {
    struct {
        ACL list;
        ACCESS_ALLOWED_ACE entry;
        BYTE identifier[SECURITY_MAX_SID_SIZE];
    } access;
    SECURITY_DESCRIPTOR security;
    takt_wide_path wide;
    if (!InitializeAcl(&access.list, sizeof access, ACL_REVISION) ||
        !AddAccessAllowedAce(&access.list, ACL_REVISION, FILE_ALL_ACCESS, owner) ||
        !InitializeSecurityDescriptor(&security, SECURITY_DESCRIPTOR_REVISION) ||
        !SetSecurityDescriptorOwner(&security, owner, FALSE) ||
        !SetSecurityDescriptorDacl(&security, TRUE, &access.list, FALSE) ||
        !SetSecurityDescriptorControl(&security, SE_DACL_PROTECTED, SE_DACL_PROTECTED) ||
        !takt_win32_path(&wide, path))
        return INVALID_HANDLE_VALUE;
    SECURITY_ATTRIBUTES attributes = {sizeof attributes, &security, FALSE};
    return CreateFileW(wide.text, GENERIC_READ | GENERIC_WRITE, 0, &attributes,
                       creates ? OPEN_ALWAYS : OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
}

/* The system and its administrators, like root, can reach any file whatever its list says. */
static bool lets_others_in(ACL *list, PSID owner) {
    for (DWORD i = 0; i < list->AceCount; i++) {
        ACCESS_ALLOWED_ACE *entry = NULL;
        if (!GetAce(list, i, (void **)&entry))
            return true;
        if (entry->Header.AceType == ACCESS_DENIED_ACE_TYPE)
            continue;
        if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE)
            return true;
        PSID allowed = &entry->SidStart;
        if (!EqualSid(allowed, owner) && !IsWellKnownSid(allowed, WinLocalSystemSid) &&
            !IsWellKnownSid(allowed, WinBuiltinAdministratorsSid))
            return true;
    }
    return false;
}

static takt_status check_privacy(const takt_file *file, PSID self, takt_error *error) {
    DWORD security[1024];
    DWORD size = 0;
    PSID owner = NULL;
    ACL *list = NULL;
    BOOL has_list = FALSE;
    BOOL is_default = FALSE;
    if (!GetKernelObjectSecurity(file->handle,
                                 OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, security,
                                 sizeof security, &size) ||
        !GetSecurityDescriptorOwner(security, &owner, &is_default) ||
        !GetSecurityDescriptorDacl(security, &has_list, &list, &is_default))
        return takt_fail_io(error, "read the permissions of", file->path);
    if (!owner || !EqualSid(owner, self))
        return takt_fail(error, TAKT_ERR_IO, "%s belongs to another user", file->path);
    if (!has_list || !list || lets_others_in(list, self))
        return takt_fail(error, TAKT_ERR_IO, "%s is open to other users", file->path);
    return TAKT_OK;
}

static takt_status claim(takt_file *file, PSID self, takt_error *error) {
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(file->handle) != FILE_TYPE_DISK ||
        !GetFileInformationByHandle(file->handle, &facts))
        return takt_fail(error, TAKT_ERR_IO, "%s is not a regular file", file->path);
    if (facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT)
        return takt_fail(error, TAKT_ERR_IO, "%s is a link, which is not followed", file->path);
    file->size = (size_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow;
    return check_privacy(file, self, error);
}

takt_status takt_file_open_private(takt_file *file, const char *path, bool creates,
                                   takt_error *error) {
    *file = (takt_file){0};
    user self;
    if (!find_user(&self))
        return takt_fail_io(error, "find the user to own", path);
    HANDLE handle = open_for(self.token.User.Sid, path, creates);
    if (handle == INVALID_HANDLE_VALUE) {
        const DWORD cause = GetLastError();
        if (!creates && (cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND))
            return TAKT_OK;
        if (cause == ERROR_SHARING_VIOLATION)
            return takt_fail(error, TAKT_ERR_BUSY, "%s is in use", path);
        return takt_fail_io(error, "open", path);
    }

    *file = (takt_file){path, handle};
    const takt_status status = claim(file, self.token.User.Sid, error);
    if (status != TAKT_OK)
        takt_file_close(file);
    return status;
}

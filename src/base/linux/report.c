#include "base/linux/report.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/os.h"

int takt_report_open(const char *folder, const char *name) {
    takt_path path;
    if (takt_path_format(&path, NULL, "%s/%s", folder, name) == TAKT_OK)
        return open(path.text, O_RDONLY | O_CLOEXEC);
    errno = ENAMETOOLONG;
    return -1;
}

takt_report takt_report_read(int handle) {
    takt_report report = {{0}};
    if (handle >= 0 && pread(handle, report.text, sizeof report.text - 1, 0) < 0)
        report.text[0] = '\0';
    return report;
}

takt_report takt_report_load(const char *folder, const char *name) {
    const int handle = takt_report_open(folder, name);
    const takt_report report = takt_report_read(handle);
    if (handle >= 0)
        close(handle);
    return report;
}

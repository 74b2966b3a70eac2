#include "bench/linux/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/os.h"

int bench_kernel_file_open(const char *folder, const char *name) {
    takt_path path;
    if (takt_path_format(&path, NULL, "%s/%s", folder, name) == TAKT_OK)
        return open(path.text, O_RDONLY | O_CLOEXEC);
    errno = ENAMETOOLONG;
    return -1;
}

bench_kernel_file bench_kernel_file_read(int handle) {
    bench_kernel_file file = {{0}};
    if (handle >= 0 && pread(handle, file.text, sizeof file.text - 1, 0) < 0)
        file.text[0] = '\0';
    return file;
}

bench_kernel_file bench_kernel_file_load(const char *folder, const char *name) {
    const int handle = bench_kernel_file_open(folder, name);
    const bench_kernel_file file = bench_kernel_file_read(handle);
    if (handle >= 0)
        close(handle);
    return file;
}

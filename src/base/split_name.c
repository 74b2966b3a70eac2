#include "base/split_name.h"

#include <ctype.h>
#include <stdlib.h>

static const char pattern[] = "-00000-of-00000.gguf";
enum { ENDING_BYTES = sizeof pattern - 1 };

takt_split_name takt_split_name_of(const char *path) {
    const size_t size = strlen(path);
    if (size < ENDING_BYTES)
        return (takt_split_name){0};
    const char *ending = path + size - ENDING_BYTES;
    for (size_t i = 0; i < ENDING_BYTES; i++)
        if (pattern[i] == '0' ? !isdigit((unsigned char)ending[i]) : ending[i] != pattern[i])
            return (takt_split_name){0};
    return (takt_split_name){
        .stem_size = (int)(ending - path),
        .part = strtoul(ending + strlen("-"), NULL, 10),
        .part_count = strtoul(ending + strlen("-00000-of-"), NULL, 10),
    };
}

takt_status takt_split_name_format(takt_path *sibling, const char *path, size_t part,
                                   size_t part_count, takt_error *error) {
    return takt_path_format(sibling, error, "%.*s-%05zu-of-%05zu.gguf",
                            takt_split_name_of(path).stem_size, path, part, part_count);
}

#include "formats/gguf_parts.h"

#include "base/split_name.h"
#include "formats/gguf_reader.h"

typedef struct gguf_part {
    takt_gguf gguf;
    int64_t index; /* From 0. */
    int64_t count;
} gguf_part;

static takt_status open_part(takt_source *source, const char *path, gguf_part *part,
                             takt_error *error) {
    const takt_file *file = NULL;
    *part = (gguf_part){0};
    TAKT_TRY(takt_source_add_file(source, path, &file, error));
    TAKT_TRY(takt_gguf_read_values(file, &source->arena, &part->gguf, error));
    TAKT_TRY(takt_gguf_get_integer(&part->gguf, "split.no", &part->index, error));
    return takt_gguf_get_integer(&part->gguf, "split.count", &part->count, error);
}

static takt_status open_sibling_part(takt_source *source, int64_t index, int64_t count,
                                     gguf_part *part, takt_error *error) {
    if (takt_split_name_of(source->path).part_count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is one of %lld parts, so its name must end like -00001-of-%05lld.gguf",
                         source->path, (long long)count, (long long)count);
    takt_path path;
    TAKT_TRY(takt_split_name_format(&path, source->path, (size_t)index + 1, (size_t)count, error));
    TAKT_TRY(open_part(source, path.text, part, error));
    if (part->index != index || part->count != count)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is not the part that its name says",
                         path.text);
    return TAKT_OK;
}

takt_status takt_gguf_open_first_part(takt_source *source, takt_error *error) {
    gguf_part part;
    TAKT_TRY(open_part(source, source->path, &part, error));
    if (part.count > 1 && part.index != 0) {
        takt_file_close(&source->files[--source->file_count]);
        TAKT_TRY(open_sibling_part(source, 0, part.count, &part, error));
    }
    source->gguf = part.gguf;
    return TAKT_OK;
}

static takt_status list_part(takt_source *source, const takt_gguf *part, takt_error *error) {
    takt_source_tensor *tensors = NULL;
    TAKT_TRY(takt_source_add_tensors(source, part->tensor_count, &tensors, error));
    return takt_gguf_read_tensors(part, &source->arena, tensors, error);
}

takt_status takt_gguf_list_tensors(takt_source *source, takt_error *error) {
    TAKT_TRY(list_part(source, &source->gguf, error));

    int64_t count = 0;
    TAKT_TRY(takt_gguf_get_integer(&source->gguf, "split.count", &count, error));
    for (int64_t index = 1; index < count; index++) {
        gguf_part part;
        TAKT_TRY(open_sibling_part(source, index, count, &part, error));
        TAKT_TRY(list_part(source, &part.gguf, error));
    }
    return TAKT_OK;
}

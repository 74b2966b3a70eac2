#include "cli/pictures.h"

#include "cli/input.h"

static const cli_word details[] = {{"low", TAKT_DETAIL_LOW}, {"high", TAKT_DETAIL_HIGH}, {0}};

const cli_option cli_image_option = {
    "image", "FILE", "A PNG or JPEG picture for the model to look at; may be repeated", CLI_PATH};
const cli_option cli_detail_option = {
    "detail", "LEVEL", "For pictures: high (default), or low, which is many times faster", CLI_WORD,
    .words = details};

static takt_status add_path(cli_pictures *pictures, const char *path, takt_error *error) {
    if (pictures->count == TAKT_MAX_PICTURES)
        return cli_fail_usage(error, "--image may be given at most %d times", TAKT_MAX_PICTURES);
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    const size_t size = file.size;
    takt_file_close(&file);
    if (size > TAKT_MAX_PICTURE_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "%s has %zu MiB, and the limit for a picture is %zu", path, takt_mib(size),
                         takt_mib(TAKT_MAX_PICTURE_BYTES));
    pictures->paths[pictures->count++] = path;
    pictures->largest_file_bytes = takt_max(pictures->largest_file_bytes, size);
    return TAKT_OK;
}

takt_status cli_pictures_find(cli_pictures *pictures, const cli_arguments *arguments,
                              takt_error *error) {
    *pictures =
        (cli_pictures){.detail = cli_count(arguments, &cli_detail_option, TAKT_DETAIL_HIGH)};
    TAKT_TRY(cli_needs(arguments, &cli_detail_option, &cli_image_option, error));
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_image_option, use));)
        TAKT_TRY(add_path(pictures, use->string, error));
    return TAKT_OK;
}

static takt_status read_file(cli_buffer *buffer, const char *path, takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    buffer->size = file.size;
    const takt_status status = file.size <= buffer->capacity
                                   ? takt_file_read(&file, 0, buffer->bytes, file.size, error)
                                   : takt_fail(error, TAKT_ERR_IO, "%s has changed", path);
    takt_file_close(&file);
    return status;
}

static takt_status load_each(cli_pictures *pictures, takt_model *model, cli_buffer *buffer,
                             takt_error *error) {
    for (size_t i = 0; i < pictures->count; i++) {
        TAKT_TRY(read_file(buffer, pictures->paths[i], error));
        takt_error fault;
        const takt_status status = takt_picture_load(
            model, cli_buffer_text(buffer), pictures->detail, &pictures->pictures[i], &fault);
        /* The others here are this command's own, so waiting would not help. */
        const bool lacks_room = status == TAKT_ERR_BUDGET || status == TAKT_ERR_BUSY;
        if (status != TAKT_OK)
            return takt_fail(error, status, "%s: %s%s", pictures->paths[i], fault.message,
                             lacks_room ? "; see --media-memory" : "");
    }
    return TAKT_OK;
}

takt_status cli_pictures_load(cli_pictures *pictures, takt_model *model, takt_error *error) {
    if (pictures->count == 0)
        return TAKT_OK;
    const takt_model_info *info = takt_model_get_info(model);
    if (!info->takes_pictures)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "this %s model takes no pictures; --image needs one that does, such as "
                         "HuggingFaceTB/SmolVLM-256M-Instruct",
                         info->architecture);
    cli_buffer buffer;
    TAKT_TRY(cli_buffer_reserve(&buffer, takt_max(pictures->largest_file_bytes, 1), error));
    const takt_status status = load_each(pictures, model, &buffer, error);
    cli_buffer_free(&buffer);
    return status;
}

void cli_pictures_free(cli_pictures *pictures) {
    for (size_t i = 0; i < pictures->count; i++)
        takt_picture_free(pictures->pictures[i]);
}

#include "cli/hub/names.h"

#include <stdio.h>

bool hub_is_safe_path(const char *path) {
    if (strlen(path) >= HUB_NAME_BYTES)
        return false;
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f' || *at == '\\')
            return false;
    for (const char *part = path;; part++) {
        const size_t size = strcspn(part, "/");
        if (strspn(part, ". ") == size) /* Empty, "." or "..". Windows drops a trailing space. */
            return false;
        part += size;
        if (*part == '\0')
            return true;
    }
}

bool hub_is_hex(const char *string, size_t digits) {
    return strspn(string, "0123456789abcdef") == digits && string[digits] == '\0';
}

/* The hub's rule for owners and repositories. "--" separates them in the cache. */
static bool is_identifier(const char *string) {
    const size_t size =
        strspn(string, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    const bool starts_well = size > 0 && string[0] != '.' && string[0] != '-';
    return starts_well && string[size] == '\0' && !strstr(string, "--") && !strstr(string, "..");
}

/* Copies `text` up to the first of `ends`, and returns the rest. */
static const char *take_part(char part[HUB_NAME_BYTES], const char *text, const char *ends) {
    const size_t size = strcspn(text, ends);
    snprintf(part, HUB_NAME_BYTES, "%.*s", (int)size, text);
    return text + size;
}

bool hub_model_parse(hub_model *model, const char *text) {
    *model = (hub_model){.revision = "main"};
    if (strlen(text) >= HUB_NAME_BYTES)
        return false;
    text = take_part(model->owner, text, "/");
    if (*text != '/')
        return false;
    text = take_part(model->name, text + 1, "/:@");

    if (*text == '/') {
        text = take_part(model->file, text + 1, "@");
        const bool is_model =
            takt_ends_with(model->file, ".gguf") || takt_ends_with(model->file, ".onnx");
        if (!is_model || !hub_is_safe_path(model->file))
            return false;
    }
    /* A type and a revision may come in either order. */
    if (*text == '@')
        text = take_part(model->revision, text + 1, ":");
    if (*text == ':') {
        text = take_part(model->type, text + 1, "@");
        if (model->file[0] || !is_identifier(model->type))
            return false;
    }
    if (*text == '@')
        take_part(model->revision, text + 1, "");
    return is_identifier(model->owner) && is_identifier(model->name) &&
           hub_is_safe_path(model->revision);
}

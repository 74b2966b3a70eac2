#include "cli/hub/listing.h"

/* The hub's pages have 1,000 entries of a few hundred bytes. */
enum { MAX_PAGE_BYTES = 4 * 1024 * 1024, MAX_PAGES = 100 };

typedef struct page {
    char *bytes;
    size_t size;
} page;

static takt_status receive(void *user, const hub_reply *reply, takt_text piece, takt_error *error) {
    (void)reply;
    page *body = user;
    if (piece.size > MAX_PAGE_BYTES - body->size)
        return takt_fail(error, TAKT_ERR_LIMIT, "a page of the hub's file list has over %d bytes",
                         MAX_PAGE_BYTES);
    memcpy(body->bytes + body->size, piece.bytes, piece.size);
    body->size += piece.size;
    return TAKT_OK;
}

static takt_status add_files(json_t *files, const page *body, takt_error *error) {
    json_t *entries = json_loadb(body->bytes, body->size, 0, NULL);
    const bool is_list = json_is_array(entries);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *type = NULL;
        const char *path = NULL;
        json_int_t size = 0;
        const bool described = json_unpack(json_array_get(entries, i), "{s:s, s:s, s:I}", "type",
                                           &type, "path", &path, "size", &size) == 0;
        if (described && strcmp(type, "file") == 0 && size >= 0)
            json_object_set_new(files, path, json_integer(size));
    }
    json_decref(entries);
    if (!is_list)
        return takt_fail(
            error, TAKT_ERR_FORMAT,
            "the hub's reply is not a list of files; is a proxy or login page in the way?");
    return TAKT_OK;
}

/* The header reads `<URL>; rel="prev", <URL>; rel="next"`. With no next page, `url` is "". */
static takt_status find_next_page(takt_path *url, const char *link, takt_error *error) {
    const char *relation = strstr(link, "rel=\"next\"");
    const char *start = relation;
    while (start && start > link && start[-1] != '<')
        start--;
    if (!start)
        start = "";
    return takt_path_format(url, error, "%.*s", (int)strcspn(start, ">"), start);
}

static takt_status read_pages(hub_client *client, const hub_model *model, page *body, json_t *files,
                              takt_error *error) {
    takt_path revision;
    takt_path url;
    takt_path subject;
    TAKT_TRY(hub_url_escape(&revision, model->revision, "", error));
    TAKT_TRY(takt_path_format(&url, error, "%s/api/models/%s/%s/tree/%s?recursive=true",
                              client->endpoint.text, model->owner, model->name, revision.text));
    TAKT_TRY(
        takt_path_format(&subject, error, "%s/%s@%s", model->owner, model->name, model->revision));

    const hub_request request = {
        .url = url.text, .subject = subject.text, .sink = receive, .user = body};
    for (int pages = 0; pages < MAX_PAGES; pages++) {
        hub_reply reply;
        body->size = 0;
        TAKT_TRY(hub_send(client, &request, &reply, error));
        TAKT_TRY(add_files(files, body, error));
        TAKT_TRY(find_next_page(&url, reply.link, error));
        if (!url.text[0])
            return TAKT_OK;
    }
    return takt_fail(error, TAKT_ERR_LIMIT, "the file list of %s has more than %d pages",
                     subject.text, MAX_PAGES);
}

takt_status hub_list_files(hub_client *client, const hub_model *model, json_t *files,
                           takt_error *error) {
    page body = {.bytes = takt_os_pages_take(MAX_PAGE_BYTES)};
    if (!body.bytes)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    const takt_status status = read_pages(client, model, &body, files, error);
    takt_os_pages_free(body.bytes, MAX_PAGE_BYTES);
    return status;
}

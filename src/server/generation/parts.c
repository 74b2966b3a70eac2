#include "server/generation/parts.h"

#include <ctype.h>

#include "server/media/base64.h"
#include "server/media/segments.h"

#define IN_PART(member) offsetof(server_part, member)

/* ---- Text ---- */

#define TEXT_TYPES "text", "input_text", "output_text", "reasoning_text"

static const server_field text_fields[] = {
    {"text", server_read_text, IN_PART(text), .is_required = true},
    SERVER_HARMLESS("prompt_cache_breakpoint"),
    /* These come along when a client sends a reply back as history. */
    SERVER_HARMLESS("annotations"),
    SERVER_HARMLESS("logprobs"),
    SERVER_HARMLESS("parsed"),
    {0},
};

static const server_field text_only_fields[] = {
    {"type", server_read_only, .is_required = true, .words = SERVER_WORDS(TEXT_TYPES),
     .why = "only a user's message can have pictures and recordings"},
    {.more = text_fields},
};

static const server_field users_text_fields[] = {
    {"type", server_read_only, .is_required = true, .why = "the server reads nothing else",
     .words = SERVER_WORDS(TEXT_TYPES, "image_url", "input_image", "input_audio")},
    {.more = text_fields},
};

/* ---- Pictures and recordings ---- */

/* A handler that is called again finds the attachments as it left them. */
static bool is_first_reading(const server_call *call, const server_attachment *attachment) {
    return !call->media->is_awaited && !attachment->is_stripped;
}

static bool read_url(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    const takt_model_info *info = takt_model_get_info(call->served->model);
    if (!info->takes_pictures)
        return server_fail(&call->fault, SERVER_UNSUPPORTED, call->field,
                           "'%s' is a picture, and the model %.100s (%s) takes only text",
                           call->field, call->served->name, info->architecture);
    server_attachment *attachment = server_claim(call, value, SERVER_PICTURES);
    *(server_attachment **)slot = attachment;
    if (attachment && (!is_first_reading(call, attachment) || server_strip_data_url(attachment)))
        return true;
    return server_fail_value(call, "a data URL, such as data:image/jpeg;base64,/9j/4AAQ...: the "
                                   "server fetches no URL");
}

static bool read_data(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    server_attachment *attachment = server_claim(call, value, SERVER_SPEECH);
    *(server_attachment **)slot = attachment;
    if (attachment && is_first_reading(call, attachment))
        server_strip_data_url(attachment);
    return attachment || server_fail_value(call, "a file in base64");
}

#define DETAIL                                                                                     \
    {"detail", server_read_word, IN_PART(detail), .words = SERVER_WORDS("auto", "low", "high")}

static const server_field url_fields[] = {
    {"url", read_url, IN_PART(attachment), .is_required = true},
    DETAIL,
    {0},
};

static const server_field audio_fields[] = {
    {"data", read_data, IN_PART(attachment), .is_required = true},
    /* The file itself says what it is. */
    SERVER_CHECKED("format", server_read_word,
                   .words = SERVER_WORDS("wav", "mp3", "flac", "ogg", "opus")),
    {0},
};

#define ANY_PART SERVER_HARMLESS("type"), SERVER_HARMLESS("prompt_cache_breakpoint")

static const server_field image_url_fields[] = {
    {"image_url", server_read_nested, .is_required = true, .more = url_fields},
    ANY_PART,
    {0},
};

static const server_field input_image_fields[] = {
    SERVER_REFUSED("file_id", "nothing is stored, so send a data URL as 'image_url'"),
    {"image_url", read_url, IN_PART(attachment), .is_required = true},
    DETAIL,
    ANY_PART,
    {0},
};

static const server_field input_audio_fields[] = {
    {"input_audio", server_read_nested, .is_required = true, .more = audio_fields},
    ANY_PART,
    {0},
};

/* ---- Reading a list ---- */

static bool read_text_part(server_call *call, const server_field *field, json_t *value,
                           void *slot) {
    (void)field;
    return server_read_object(call, text_only_fields, value, slot);
}

static const server_field *table_for(const json_t *part) {
    if (server_has_type(part, "image_url"))
        return image_url_fields;
    if (server_has_type(part, "input_image"))
        return input_image_fields;
    return server_has_type(part, "input_audio") ? input_audio_fields : users_text_fields;
}

static bool read_any_part(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    server_part *part = slot;
    if (!server_read_object(call, table_for(value), value, part))
        return false;
    if (takt_text_is(takt_text_of(part->detail), "low"))
        part->attachment->detail = TAKT_DETAIL_LOW;
    return true;
}

static bool read_parts(server_call *call, json_t *value, server_read_fn *read,
                       server_message *message) {
    if (!json_is_array(value))
        return server_fail_value(call, "a string or a list of parts");
    message->part_count = json_array_size(value);
    message->parts = server_take(call, message->part_count, sizeof(server_part));
    return message->parts &&
           server_read_items(call, NULL, value, read, message->parts, sizeof(server_part));
}

/* Speech is kept apart from the words beside it. */
static bool needs_space(const server_part *part, bool follows_speech, const char *before) {
    return (part->attachment || follows_speech) && !isspace((unsigned char)*before) &&
           !isspace((unsigned char)part->text.bytes[0]);
}

static bool join(server_call *call, const server_part *parts, size_t count, takt_text *joined) {
    size_t room = count;
    for (size_t i = 0; i < count; i++)
        room += parts[i].text.size;
    char *bytes = server_take(call, room, 1);
    if (!bytes)
        return false;
    size_t size = 0;
    bool follows_speech = false;
    for (const server_part *part = parts; part < parts + count; part++) {
        if (part->text.size == 0)
            continue;
        if (size > 0 && needs_space(part, follows_speech, &bytes[size - 1]))
            bytes[size++] = ' ';
        memcpy(bytes + size, part->text.bytes, part->text.size);
        size += part->text.size;
        follows_speech = part->attachment != NULL;
    }
    *joined = (takt_text){bytes, size};
    return true;
}

bool server_read_content(server_call *call, const server_field *field, json_t *value, void *slot) {
    if (json_is_string(value))
        return server_read_text(call, field, value, slot);
    server_message message = {0};
    return read_parts(call, value, read_text_part, &message) &&
           join(call, message.parts, message.part_count, slot);
}

bool server_read_user_content(server_call *call, const server_field *field, json_t *value,
                              void *slot) {
    server_message *message = slot;
    if (json_is_string(value))
        return server_read_text(call, field, value, &message->content);
    return read_parts(call, value, read_any_part, message);
}

/* ---- Writing it ---- */

static bool is_picture(const server_part *part) {
    return part->attachment && part->attachment->kind == SERVER_PICTURES;
}

static bool fill_in_speech(server_call *call, const server_message *message) {
    for (server_part *part = message->parts; part < message->parts + message->part_count; part++) {
        takt_text segments;
        if (part->attachment && !is_picture(part) &&
            (!server_keep(call, &part->attachment->segments, &segments) ||
             !server_join_segments(call, segments, &part->text)))
            return false;
    }
    return true;
}

static void put_text_part(server_writer *list, takt_text text) {
    if (text.size == 0)
        return;
    server_put_comma(list);
    server_put(list, "{\"type\":\"text\",\"text\":");
    server_put_string(list, text);
    server_put(list, "}");
}

static bool put_list(server_call *call, server_conversation *conversation,
                     const server_message *message, server_writer *list) {
    const server_part *run = message->parts;
    const server_part *end = run + message->part_count;
    for (const server_part *part = run;; part++) {
        if (part < end && !is_picture(part))
            continue;
        takt_text text;
        if (!join(call, run, (size_t)(part - run), &text))
            return false;
        put_text_part(list, text);
        if (part == end)
            return true;
        if (conversation->picture_count == SERVER_MAX_ATTACHMENTS)
            return server_fail(&call->fault, SERVER_INVALID_VALUE, part->attachment->param,
                               "a request may have at most %d pictures", SERVER_MAX_ATTACHMENTS);
        conversation->picture_lines[conversation->picture_count] = conversation->line_count;
        conversation->pictures[conversation->picture_count++] = part->attachment->picture;
        server_put_comma(list);
        server_put(list, "{\"type\":\"image\"}");
        run = part + 1;
    }
}

bool server_write_parts(server_call *call, server_conversation *conversation,
                        const server_message *message, takt_text *content, server_writer *members) {
    if (!fill_in_speech(call, message))
        return false;
    bool has_pictures = false;
    for (size_t i = 0; i < message->part_count; i++)
        has_pictures |= is_picture(&message->parts[i]);
    if (!has_pictures)
        return join(call, message->parts, message->part_count, content);

    server_writer list = {0};
    if (!put_list(call, conversation, message, &list)) {
        server_writer_clear(&list);
        return false;
    }
    server_put(members, "\"content\":[");
    server_put_moved(members, &list);
    server_put(members, "]");
    return true;
}

/* POST /v1/audio/transcriptions and /v1/audio/translations */
#include "server/media/segments.h"
#include "server/media/subtitles.h"
#include "server/request/choosing.h"
#include "server/request/fields.h"
#include "server/request/prompt.h"
#include "server/routes/routes.h"

typedef struct speech_request {
    server_attachment *file;
    takt_transcription_options options;
    const char *format;
    uint32_t deadline_ms;
} speech_request;

/* ---- Segments in JSON ---- */

/* Of the longest earlier match, whose distance is the least of its length. */
static size_t longest_match(takt_text text, size_t at, size_t *distance) {
    enum { MOST_MATCHED = 258 };
    const size_t most = takt_min(MOST_MATCHED, text.size - at);
    size_t longest = 0;
    for (size_t from = at; from-- > 0;) {
        size_t size = 0;
        while (size < most && text.bytes[from + size] == text.bytes[at + size])
            size++;
        if (size > longest) {
            longest = size;
            *distance = at - from;
        }
    }
    return longest;
}

/* Deflate names a range of lengths or distances, and these bits then pick one. */
static size_t extra_bits(size_t value, size_t exact_count) {
    size_t bits = 0;
    while (value >> bits >= exact_count)
        bits++;
    return bits;
}

/* Clients take a high one for a loop. This is the size against that of a zlib stream with the fixed
 * codes of RFC 1951, which is what zlib makes of a sentence. */
static double compression_ratio(takt_text text) {
    enum { FRAME_BITS = 6 * 8 + 3 + 7, LEAST_MATCHED = 3, MATCH_BITS = 7 + 5, NINE_BITS = 144 };
    size_t bits = FRAME_BITS;
    for (size_t at = 0; at < text.size;) {
        size_t distance = 0;
        const size_t size = longest_match(text, at, &distance);
        if (size < LEAST_MATCHED) {
            bits += (uint8_t)text.bytes[at++] < NINE_BITS ? 8 : 9;
            continue;
        }
        bits += MATCH_BITS + extra_bits(size - LEAST_MATCHED, 8) + extra_bits(distance - 1, 4);
        at += size;
    }
    return (double)text.size / (double)takt_divide_up(bits, 8);
}

static bool put_segment(server_call *call, size_t index, const takt_segment *segment) {
    server_prompt tokens = {segment->text};
    if (!server_tokenize(call, NULL, 0, &tokens))
        return false;
    server_writer *out = &call->reply;
    server_put_format(out, "%s{\"id\":%zu,\"seek\":%.0f,\"start\":%.3f,\"end\":%.3f,\"text\":",
                      index > 0 ? "," : "", index, segment->start_seconds * 100,
                      segment->start_seconds, segment->end_seconds);
    server_put_string(out, segment->text);
    server_put(out, ",\"tokens\":[");
    for (size_t i = 0; i < tokens.token_count; i++)
        server_put_format(out, "%s%d", i > 0 ? "," : "", tokens.tokens[i]);
    server_put_format(out, "],\"temperature\":%.6g,\"avg_logprob\":", (double)segment->temperature);
    server_put_float(out, segment->mean_logprob);
    server_put_format(
        out, ",\"compression_ratio\":%.3f,\"no_speech_prob\":", compression_ratio(segment->text));
    server_put_float(out, segment->no_speech_probability);
    server_put(out, "}");
    return true;
}

static bool put_details(server_call *call, const speech_request *request, takt_text segments) {
    const bool translates = request->options.translate;
    server_put_format(&call->reply,
                      ",\"task\":\"%s\",\"language\":\"%s\",\"duration\":%.3f,\"segments\":[",
                      translates ? "translate" : "transcribe",
                      translates ? "en" : request->file->language, request->file->seconds);
    takt_segment segment;
    for (size_t i = 0; server_take_segment(&segments, &segment); i++)
        if (!put_segment(call, i, &segment))
            return false;
    server_put(&call->reply, "]");
    return true;
}

/* ---- The reply ---- */

static void put_piece(void *writer, takt_text text) {
    server_put_bytes(writer, text);
}

static void put_subtitles(server_call *call, server_subtitle_form form, takt_text segments) {
    server_subtitles subtitles = {form, put_piece, &call->reply};
    server_subtitles_begin(&subtitles);
    for (takt_segment segment; server_take_segment(&segments, &segment);)
        server_subtitles_add(&subtitles, segment.start_seconds, segment.end_seconds, segment.text);
}

static bool put_json(server_call *call, const speech_request *request, takt_text text,
                     takt_text segments) {
    server_writer *out = &call->reply;
    server_put(out, "{\"text\":");
    server_put_string(out, text);
    if (strcmp(request->format, "verbose_json") == 0 && !put_details(call, request, segments))
        return false;
    server_put_member(out, "model", takt_text_of(call->served->name));
    server_put_format(out, ",\"usage\":{\"type\":\"duration\",\"seconds\":%.3f}}",
                      request->file->seconds);
    return true;
}

static bool put_reply(server_call *call, const speech_request *request) {
    takt_text segments;
    takt_text text;
    if (!server_keep(call, &request->file->segments, &segments) ||
        !server_join_segments(call, segments, &text))
        return false;
    server_put_member(&call->exchange->notes, "model", takt_text_of(call->served->name));
    if (takt_ends_with(request->format, "json"))
        return put_json(call, request, text, segments);

    const bool is_vtt = strcmp(request->format, "vtt") == 0;
    call->content_type = is_vtt ? "text/vtt; charset=utf-8" : "text/plain; charset=utf-8";
    if (strcmp(request->format, "text") == 0) {
        server_put_bytes(&call->reply, text);
        server_put(&call->reply, text.size > 0 ? "\n" : "");
    } else {
        put_subtitles(call, is_vtt ? SERVER_VTT : SERVER_SRT, segments);
    }
    return true;
}

/* ---- The request ---- */

static bool read_file(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    *(server_attachment **)slot = server_claim(call, value, SERVER_SPEECH);
    return *(server_attachment **)slot || server_fail_value(call, "one file");
}

static bool read_language(server_call *call, const server_field *field, json_t *value, void *slot) {
    (void)field;
    const takt_text code = takt_json_text(value);
    *(const char **)slot = code.bytes;
    const bool is_code = code.size > 0 && code.size < sizeof call->media->language &&
                         strlen(code.bytes) == code.size;
    return is_code || server_fail_value(call, "a code such as 'en'");
}

static bool read_granularities(server_call *call, const server_field *field, json_t *value,
                               void *slot) {
    return json_is_array(value) ? server_read_items(call, field, value, server_read_only, slot, 0)
                                : server_read_only(call, field, value, slot);
}

#define IN_REQUEST(member) offsetof(speech_request, member)
#define NO_SPEAKERS        "the model does not tell speakers apart"

static const server_field fields[] = {
    {"file", read_file, IN_REQUEST(file), .is_required = true},
    SERVER_CHECKED("model", server_read_text),
    {"language", read_language, IN_REQUEST(options.language)},
    {"prompt", server_read_text, IN_REQUEST(options.prompt)},
    {"temperature", server_read_real, IN_REQUEST(options.temperature), 0, 1},
    {"response_format", server_read_word, IN_REQUEST(format),
     .words = SERVER_WORDS("json", "text", "srt", "vtt", "verbose_json")},

    {"timestamp_granularities", read_granularities, .words = SERVER_WORDS("segment"),
     .why = "words have no times of their own"},
    SERVER_ONLY("stream", "a transcript comes whole", "false", "False"),
    SERVER_ONLY("chunking_strategy", "the model decides where a segment ends", "auto"),
    SERVER_REFUSED("include", "'verbose_json' has the logprobs of segments"),
    SERVER_REFUSED("languages", "give one as 'language', or none to have it detected"),
    SERVER_REFUSED("keywords", "put them in 'prompt'"),
    SERVER_REFUSED("known_speaker_names", NO_SPEAKERS),
    SERVER_REFUSED("known_speaker_references", NO_SPEAKERS),

    /* Ours. */
    {"seed", server_read_seed, IN_REQUEST(options.seed)},
    SERVER_PRIORITY_FIELD(IN_REQUEST(options.priority)),
    SERVER_DEADLINE_FIELD(IN_REQUEST(deadline_ms)),
    {0},
};

static bool answer(server_call *call, bool translates) {
    speech_request request = {.format = "json", .deadline_ms = TAKT_UNLIMITED};
    takt_transcription_options_init(&request.options, sizeof request.options);
    request.options.translate = translates;
    return server_choose_speech_model(call) &&
           server_read_object(call, fields, call->body, &request) &&
           server_await_media(call, &request.options, request.deadline_ms) &&
           put_reply(call, &request);
}

bool server_answer_transcriptions(server_call *call) {
    return answer(call, false);
}

bool server_answer_translations(server_call *call) {
    return answer(call, true);
}
